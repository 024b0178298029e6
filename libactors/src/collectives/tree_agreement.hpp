#pragma once

#include "collectives/link_layout.hpp"
#include "transport/channel.hpp"
#include "transport/direct.hpp"
#include "transport/links.hpp"

namespace actors::detail {

/// One member's part in the agreement on calls over links. Small inputs ride on the tallies, into
/// scratch memory, and then the call needs no further packet.
class tree_agreement {
public:
  /// All three must outlive it.
  tree_agreement(links& wires, const communicator_info& info, const link_layout& layout);

  void begin(const call& made);

  /// `complete` means agreed.
  step_result advance();

  /// Of an agreed call: the member that the latest awaited tally names, or else this one. A tally
  /// names whom its sender would, so no clocks are compared.
  int last_arrival() const { return static_cast<int>(tally_.last_arrival); }

  /// Whether the tallies carry all that the call needs.
  bool has_carried() const { return load_ != load::nothing; }

  /// Writes the output of an agreed call that they have carried.
  void deliver();

private:
  enum class load : std::uint8_t {
    nothing,
    /// Each input, after a `input_head`.
    inputs,
    /// The total of the inputs.
    total,
    /// Between two members: what each needs of the other's input.
    needed_part,
  };

  struct alignas(16) input_head {
    std::uint64_t member;
    std::uint64_t bytes;

    /// The input_head and its input, padded so that the next input_head is aligned.
    std::size_t entry_bytes() const {
      return (bytes + 2 * sizeof(input_head) - 1) / sizeof(input_head) * sizeof(input_head);
    }
  };

  struct step {
    enum action : std::uint8_t { send, merge, adopt };

    action what;
    int member;
  };

  template <class MemberAt>
  void plan_doubling(int own, int count, MemberAt member_at);
  load load_for(const call& made) const;
  std::span<const std::byte> input_for(int member) const;
  bool try_step(const step& next);
  void deliver_between_two();
  void merge_payload(std::span<const std::byte> theirs, int from);

  links& links_;
  const communicator_info& info_;
  const link_layout& layout_;
  std::vector<step> steps_;

  const call* call_ = nullptr;
  tally tally_;
  std::size_t steps_done_ = 0;
  bool is_awaiting_tally_ = false;

  load load_ = load::nothing;
  std::vector<std::byte> inline_payload_;
  std::vector<std::byte> their_payload_;
  std::vector<peer_buffers> inputs_;
};

} // namespace actors::detail
