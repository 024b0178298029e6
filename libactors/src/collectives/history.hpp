#pragma once

#include "collectives/pending_call.hpp"

#include <array>
#include <vector>

namespace actors::detail {

/// A rank's latest calls. Recording one allocates nothing, and memory is touched only as it fills.
class history {
public:
  history(std::size_t capacity, bool keeps_stacks)
      : capacity_(capacity), stacks_(keeps_stacks ? capacity : 0) {
    ring_.reserve(capacity);
  }

  void record(const pending_call& made);

  /// Up to `most` of the latest, oldest first, without the names of their communicators.
  std::vector<past_call> latest(std::size_t most) const;

private:
  /// A longer label is kept by its two ends.
  static constexpr std::size_t label_room = 42;

  struct entry {
    communicator_id communicator;
    std::uint64_t sequence;
    std::uint64_t count;
    const element_type* type;
    std::source_location site;
    int peer;
    int tag;
    operation what;
    extent shape;
    bool on_device;
    /// Empty for a user's operator.
    std::optional<reduce_op> op;
    std::uint8_t label_length;
    std::array<char, label_room> label;
  };

  /// For a ring that is not full yet, or has stacks beside it.
  entry& prepare_entry(const call& made);

  std::size_t capacity_;
  bool is_full_and_plain_ = false;
  std::vector<entry> ring_;
  /// By entry; empty unless stacks are kept.
  std::vector<const call_stack*> stacks_;
  /// Where the next entry goes.
  std::size_t next_ = 0;
};

} // namespace actors::detail
