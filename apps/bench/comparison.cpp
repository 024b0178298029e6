#include "comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace bench {

namespace {

constexpr double sample_seconds = 0.02;

/// A contender whose single call takes longer than this, and this many times the best, is timed
/// only once. An MPI that spins on shared cores would otherwise take hours.
constexpr double hopeless_seconds = 0.01;
constexpr double hopeless_factor = 20;

double checked_time(contender& library, const trial& plan) {
  sample taken = library.run(plan);
  if (!taken.is_correct)
    throw std::runtime_error{
        fmt::format("{} gave a wrong result for {} of {} doubles", library.name(),
                    operation_names.at(static_cast<std::size_t>(plan.what)), plan.count)};
  return taken.seconds_per_call;
}

/// Sets the number of calls so that a sample takes about `sample_seconds`; returns a first time.
double calibrate(contender& library, trial& plan) {
  for (plan.calls = 2;; plan.calls *= 16) {
    double each = checked_time(library, plan);
    if (each * static_cast<double>(plan.calls) >= sample_seconds / 16) {
      plan.calls = std::max<std::uint64_t>(4, static_cast<std::uint64_t>(sample_seconds / each));
      return each;
    }
  }
}

} // namespace

point compare(const contenders& all, operation what, std::size_t bytes, const method& how) {
  std::vector<trial> plans(all.size(), {what, how.rewrites_input, bytes / sizeof(double)});
  point row{what, bytes, {}, {}};
  for (std::size_t at = 0; at < all.size(); ++at)
    row.seconds.push_back(calibrate(*all[at], plans[at]));
  double limit = std::max(hopeless_seconds, hopeless_factor * std::ranges::min(row.seconds));

  std::vector<std::vector<double>> samples(all.size());
  for (int round = 0; round < how.rounds; ++round) {
    for (std::size_t turn = 0; turn < all.size(); ++turn) {
      std::size_t at = (turn + round) % all.size();
      if (row.seconds[at] <= limit)
        samples[at].push_back(checked_time(*all[at], plans[at]));
    }
  }
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (!samples[at].empty())
      row.seconds[at] = median(samples[at]);
    if (double ratio = row.seconds[at] / row.seconds.front(); all[at]->is_mpi())
      row.ratio = std::min(row.ratio.value_or(ratio), ratio);
  }
  return row;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace bench
