#include "device/device_terms.hpp"

#include <algorithm>
#include <stdexcept>

namespace pauli {

namespace {

constexpr std::uint32_t page_terms = term_array::page_terms;

/// Twice this still fits in 32 bits, as the hash table and a stalled step's end need.
constexpr std::uint64_t most_pages = (std::uint64_t{1} << 31) / page_terms - 1;

/// To stall and grow costs as much time as several steps, so even a small array grows by this much.
constexpr std::uint64_t least_spare_pages = 64;
constexpr std::uint64_t least_spare_entries = 1 << 16;

} // namespace

device_terms::device_terms(const pass_queue& queue, std::size_t width)
    : queue_{queue}, counts_{queue.allocate_record<stage_counts>()} {
  array_.width = static_cast<std::uint32_t>(width);
  reserve_lists(pick_terms::tile_terms);
}

step_context device_terms::context(std::size_t step) const {
  return {array_, lists_, address_of<stage_counts, std::uint8_t>(counts_),
          static_cast<std::uint32_t>(step)};
}

void device_terms::pick(std::size_t step, step_set wanted) const {
  queue_.run(pick_terms{context(step), wanted}, array_.capacity / pick_terms::item_terms);
}

std::uint64_t device_terms::with_spare(std::uint64_t needed, std::uint64_t spare,
                                       std::size_t bytes_each) const {
  actors::memory_usage usage = queue_.device().usage();
  std::uint64_t affordable = (usage.limit - usage.used) / bytes_each;
  return needed + (affordable > needed ? std::min(spare, (affordable - needed) / 8) : 0);
}

void device_terms::reserve(std::uint64_t places) {
  if (places <= array_.capacity)
    return;
  std::uint64_t known = pages_.size();
  std::uint64_t needed = (places + page_terms - 1) / page_terms;
  if (needed > most_pages)
    throw std::length_error{"one rank holds more than 2^31 terms on its GPU; use more ranks"};
  std::size_t page_words = std::size_t{page_terms} * (array_.width + 2);
  std::uint64_t added = with_spare(needed - known, std::max(known / 4, least_spare_pages),
                                   page_words * sizeof(std::uint64_t));
  added = std::min(added, most_pages - known);

  actors::device_context& device = queue_.device();
  blocks_.push_back(device.allocate<std::uint64_t>({added * page_words}));
  auto* block = address_of<std::uint64_t>(blocks_.back());
  for (std::size_t page = 0; page < added; ++page)
    pages_.push_back(same_bits<std::uint64_t>(block + page * page_words));
  page_table_ = device.from_host(pages_);
  array_.pages = address_of<std::uint64_t>(page_table_);
  array_.capacity = static_cast<std::uint32_t>(pages_.size() * page_terms);
}

void device_terms::reserve_lists(std::uint32_t entries) {
  if (entries <= lists_.capacity)
    return;
  // The three lists of 32-bit entries follow the hash table.
  constexpr std::size_t entry_bytes =
      work_lists::slots_per_entry * sizeof(std::uint64_t) + 3 * sizeof(std::uint32_t);
  list_memory_ = {};
  std::uint64_t capacity =
      with_spare(entries, std::max<std::uint64_t>(entries / 2, least_spare_entries), entry_bytes);
  capacity = std::min(capacity, most_pages * page_terms);
  list_memory_ = queue_.device().full<std::uint8_t>({capacity * entry_bytes}, 0);
  lists_.capacity = static_cast<std::uint32_t>(capacity);
  lists_.slots = address_of<std::uint64_t, std::uint8_t>(list_memory_);
  lists_.picked =
      reinterpret_cast<std::uint32_t*>(lists_.slots + work_lists::slots_per_entry * capacity);
  lists_.holes = lists_.picked + capacity;
  lists_.partners = lists_.holes + capacity;
}

void device_terms::insert(const actors::buffer& parcel) {
  std::size_t term_words = array_.width + 1;
  const auto* next = address_of<std::uint64_t>(parcel);
  auto left = static_cast<std::uint32_t>(parcel.size() / term_words);
  reserve(std::uint64_t{size_} + left);
  while (left > 0) {
    bool has_holes = size_ < end_;
    std::uint32_t count = has_holes ? std::min({left, end_ - size_, lists_.capacity}) : left;
    if (has_holes) {
      reset();
      pick(0, 0);
    }
    queue_.run(unpack_terms{array_, end_, has_holes ? lists_.holes : nullptr, next, count}, count);
    size_ += count;
    end_ = std::max(end_, size_);
    next += count * term_words;
    left -= count;
  }
}

void device_terms::read(const term_visitor& visit) const {
  std::size_t page_words = std::size_t{page_terms} * (array_.width + 2);
  std::uint32_t left = end_;
  for (const actors::buffer& block : blocks_) {
    for (std::size_t start = 0; start < block.size() && left > 0; start += page_words) {
      auto page = queue_.device().to_host<std::uint64_t>(block.slice(start, page_words));
      auto address = same_bits<std::uint64_t>(page.data());
      std::uint32_t count = std::min(left, page_terms);
      std::vector<std::uint64_t> packed;
      term_array{&address, array_.width, page_terms}.for_each({}, count, [&](auto each) {
        packed.insert(packed.end(), each.words, each.words + each.width);
        packed.push_back(same_bits<std::uint64_t>(each.coefficient()));
      });
      if (!packed.empty())
        visit(packed);
      left -= count;
    }
  }
}

// A round gives up no more places than the list of holes has entries, so all their terms find one.
void device_terms::compact() {
  if (end_ - size_ <= end_ / 8)
    return;
  while (end_ > size_) {
    std::uint32_t old_end = end_;
    end_ -= std::min(end_ - size_, lists_.capacity);
    reset();
    pick(0, 0);
    queue_.run(fill_holes{context(0), end_, old_end}, old_end - end_);
  }
}

} // namespace pauli
