#pragma once

#include "transport/links.hpp"
#include "transport/shared/flat_channel.hpp"
#include "transport/shared/host_segment.hpp"

namespace actors::detail {

/// Hands out one rank's board parts in a `host_segment`.
class part_store {
public:
  part_store(host_segment& segment, int place) : segment_(segment), place_(place) {}

  host_segment::board_part& at(int place, std::size_t index) const;

  /// The index of a fresh part with `room` for each payload. Throws as `part_of` does.
  std::size_t take(std::size_t room);

  /// The part is free once `readers` have left it.
  void retire(std::size_t index, int readers) { retired_.push_back({index, readers}); }

private:
  struct retiree {
    std::size_t index;
    int readers;
  };

  host_segment& segment_;
  int place_;
  /// Those that have been handed out, by index.
  std::vector<host_segment::board_part*> own_;
  std::vector<retiree> retired_;
};

/// A `flat_channel` between the processes of one host, for the calls that ride on a board.
///
/// Each member brings its own part of the board, and tells the others of it over the links at its
/// first call. So no process allocates for another.
class segment_board final : public channel {
public:
  /// All references must outlive it.
  segment_board(links& wires, part_store& parts, const placement& where,
                std::shared_ptr<const communicator_info> info, int rank, doorbells& bells);
  ~segment_board() override;

  void begin(const call& made) override;
  step_result advance(effort allowed) override;

private:
  step_result assemble();

  links& links_;
  part_store& parts_;
  const placement& where_;
  std::shared_ptr<const communicator_info> info_;
  int rank_;
  doorbells& bells_;

  std::optional<std::size_t> own_index_;
  /// The members before these have been told, and have told this one.
  int told_ = 0;
  int heard_ = 0;
  std::array<host_segment::board_part*, tuning::most_flat_members> known_{};
  const call* first_call_ = nullptr;
  std::optional<flat_channel> board_;
};

} // namespace actors::detail
