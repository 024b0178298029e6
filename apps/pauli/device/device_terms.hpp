#pragma once

#include "device/pass_queue.hpp"
#include "device/rotation_passes.hpp"
#include "engine/term_store.hpp"

#include <actors/actors.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pauli {

/// Owns a rank's `term_array` and `work_lists`, grows them within the rank's budget, and knows how
/// much of the array is in use. What cannot grow enough throws `actors::memory_error`.
class device_terms {
public:
  /// A string has `width` words.
  device_terms(const pass_queue& queue, std::size_t width);

  const term_array& array() const { return array_; }

  /// The places in use, holes included.
  std::uint32_t end() const { return end_; }

  /// The number of terms.
  std::uint32_t size() const { return size_; }

  /// Notes what passes have made of `end` and `size`.
  void set_extent(std::uint32_t end, std::uint32_t size) {
    end_ = end;
    size_ = size;
  }

  step_context context(std::size_t step) const;

  /// Queues a pass that clears the counts, before passes that use `context`.
  void reset() const { queue_.run(reset_counts{context(0).counts, end_}, max_route_steps + 1); }

  /// Queues the pick of a step.
  void pick(std::size_t step, step_set wanted) const;

  /// Waits for the passes so far.
  stage_counts read_counts() const { return queue_.read_record<stage_counts>(counts_); }

  /// Makes room for at least this many places.
  void reserve(std::uint64_t places);

  /// Makes room for at least this many entries in the work lists.
  void reserve_lists(std::uint32_t entries);

  /// Adds the terms of a parcel; see `pack_terms`.
  void insert(const actors::buffer& parcel);

  /// Copies the terms to the host, a page at a time.
  void read(const term_visitor& visit) const;

  /// Closes the holes, if there are enough of them to slow the passes down.
  void compact();

private:
  /// `needed`, plus as much of `spare` as a fraction of what is left of the budget pays for.
  std::uint64_t with_spare(std::uint64_t needed, std::uint64_t spare, std::size_t bytes_each) const;

  const pass_queue& queue_;
  actors::buffer counts_;
  std::vector<actors::buffer> blocks_;
  std::vector<std::uint64_t> pages_;
  actors::buffer page_table_;
  actors::buffer list_memory_;
  term_array array_;
  work_lists lists_;
  std::uint32_t end_ = 0;
  std::uint32_t size_ = 0;
};

} // namespace pauli
