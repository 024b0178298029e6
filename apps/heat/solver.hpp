#pragma once

#include "block.hpp"

#include <actors/halo_array.hpp>

namespace heat {

enum class halo_timing : std::uint8_t {
  /// Exchange, and then compute all cells.
  before,
  /// Compute the interior while the halo travels.
  meanwhile,
};

/// How the ranks exchange halos. It has no effect on the field.
struct halo_policy {
  halo_timing timing = halo_timing::before;
  /// The steps for each exchange, which a CPU takes in one pass over memory.
  std::size_t depth = 1;
};

struct field_summary {
  std::uint64_t checksum = 0;
  /// The most that one more step would change a cell.
  double residual = 0;
  /// The warmest cell.
  double peak = 0;
};

/// An unset field of `size`, split over `ranks`. A collective call.
actors::sharded_array make_field(actors::device_context& device, const actors::communicator& ranks,
                                 grid_size size);

void draw(pattern shown, const actors::sharded_array& cells);

/// Steps a field whose surroundings stay at 0. All its calls are collective.
class solver {
public:
  solver(const actors::sharded_array& initial, double rate, halo_policy policy);

  /// Returns when the steps are done, also on a GPU.
  void advance(std::uint64_t steps);

  /// The same on every rank.
  field_summary summarize();

  /// The whole field on rank 0.
  actors::buffer gather() const { return now_.interior().gather(0, "field"); }

private:
  /// Computes the next field of the block and `margin` cells around it, while halos travel.
  void exchange_and_compute(std::size_t margin);
  /// Takes as many steps as the halo has lines that are right.
  void use_up_halo(std::size_t steps);
  void diffuse(const tile& part) const;

  actors::device_context& device_;
  actors::communicator ranks_;
  block block_;
  double rate_;
  halo_policy policy_;
  actors::halo_array now_;
  actors::halo_array next_;
};

} // namespace heat
