#include "supervision/ring.hpp"

#include <numeric>

namespace actors::detail {

ring::ring(const placement& where, wiring links)
    : processes_(where.process_count()), places_(where.process_count()),
      is_full_(links == wiring::full || where.process_count() <= most_fully_connected) {
  std::iota(processes_.begin(), processes_.end(), 0);
  std::ranges::stable_sort(processes_, {}, [&](int process) { return where.at(process).host; });
  for (int place = 0; place < where.process_count(); ++place)
    places_[processes_[place]] = place;
}

std::vector<int> ring::neighbours_of(int process) const {
  int size = static_cast<int>(processes_.size());
  std::vector<int> found;
  for (int step = 1; step < size; step = is_full_ ? step + 1 : 2 * step)
    for (int offset : {step, size - step})
      found.push_back(processes_[(places_[process] + offset) % size]);
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

} // namespace actors::detail
