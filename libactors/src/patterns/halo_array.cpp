#include "actors/halo_array.hpp"

#include "patterns/halo_plan.hpp"
#include "patterns/placement.hpp"
#include "patterns/typed.hpp"

#include <fmt/format.h>

namespace actors {

using namespace patterns;

namespace {

buffer_shape padded_shape(buffer_shape shape, const buffer_shape& widths) {
  if (widths.size() != shape.size())
    throw usage_error{fmt::format("the halo of an array of {} axes needs as many widths, not {}",
                                  shape.size(), widths.size())};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!std::in_range<int>(widths[axis]))
      throw usage_error{fmt::format("a halo cannot be {} wide; is it negative?", widths[axis])};
    shape[axis] += 2 * widths[axis];
  }
  return shape;
}

} // namespace

struct halo_array::state {
  /// A piece that is not one run of elements, and travels by way of a buffer that is.
  struct staged_piece {
    buffer_shape origin;
    buffer stage;
  };

  state(const sharded_array& initial, buffer_shape halo_widths)
      : device(initial.device()), grid(initial.grid()), shape(initial.shape()),
        layout(initial.layout()), widths(std::move(halo_widths)), zero(shape.size()),
        padded(zeros_like(device, initial.local(), padded_shape(initial.local().shape(), widths))) {
    device.copy_block(initial.local(), zero, padded, widths, initial.local().shape());
  }

  /// The memory that a piece is sent from or received in.
  buffer memory_for(const region& piece, std::vector<staged_piece>& staged) {
    if (std::optional<std::size_t> first = run_within(whole_of(padded.shape()), piece))
      return flat(padded).slice(*first, piece.size());
    staged.push_back({piece.origin, allocate_like(device, padded, piece.extent)});
    return staged.back().stage;
  }

  void connect(const halo_plan& plan) {
    int me = grid.all().rank();
    for (const halo_piece& piece : plan.sent) {
      if (piece.peer == me)
        own.push_back(piece);
      else
        add_send(group, memory_for({piece.from, piece.extent}, outgoing), piece.peer);
    }
    for (const halo_piece& piece : plan.received)
      if (piece.peer != me)
        add_recv(group, memory_for({piece.to, piece.extent}, incoming), piece.peer);
  }

  void pack() {
    if (pending)
      throw usage_error{"a halo exchange has been started, and must be finished first"};
    for (const halo_piece& piece : own)
      device.copy_block(padded, piece.from, padded, piece.to, piece.extent);
    for (const staged_piece& piece : outgoing)
      device.copy_block(padded, piece.origin, piece.stage, zero, piece.stage.shape());
  }

  void unpack() {
    for (const staged_piece& piece : incoming)
      device.copy_block(piece.stage, zero, padded, piece.origin, piece.stage.shape());
  }

  device_context& device;
  mesh grid;
  buffer_shape shape;
  array_layout layout;
  buffer_shape widths;
  buffer_shape zero;
  buffer padded;
  std::vector<halo_piece> own;
  std::vector<staged_piece> outgoing;
  std::vector<staged_piece> incoming;
  transfers group;
  /// It comes last, so that it ends before the buffers that it uses.
  std::optional<request> pending;
};

halo_array::halo_array(const sharded_array& initial, buffer_shape widths, halo_reach reach,
                       const call_info& info)
    : state_(std::make_unique<state>(initial, std::move(widths))) {
  state_->connect(plan_halo(initial, state_->widths, reach));
  initial.grid().all().barrier(fields_of("halo", initial, info)
                                   .add("widths", state_->widths)
                                   .add("reach", reach == halo_reach::faces ? "faces" : "corners"));
}

halo_array::halo_array(halo_array&& other) noexcept = default;
halo_array& halo_array::operator=(halo_array&& other) noexcept = default;
halo_array::~halo_array() = default;

const buffer& halo_array::padded() const {
  return state_->padded;
}

sharded_array halo_array::interior() const {
  const state& self = *state_;
  sharded_array copy{self.device, self.grid,   self.padded.type(),
                     self.shape,  self.layout, self.padded.memory()};
  self.device.copy_block(self.padded, self.widths, copy.local(), self.zero, copy.local().shape());
  return copy;
}

void halo_array::exchange(const call_info& info) {
  state_->pack();
  state_->grid.all().post(state_->group, info);
  state_->unpack();
}

void halo_array::start(const call_info& info) {
  state_->pack();
  state_->pending = state_->grid.all().async().post(state_->group, info);
}

void halo_array::finish() {
  std::optional<request> started = std::exchange(state_->pending, std::nullopt);
  if (!started)
    throw usage_error{"no halo exchange has been started"};
  started->wait_on(state_->padded.stream());
  state_->unpack();
}

} // namespace actors
