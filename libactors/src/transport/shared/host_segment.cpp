#include "transport/shared/host_segment.hpp"

#include <bit>

#include <unistd.h>

namespace actors::detail {

namespace {

std::size_t in_whole_pages(std::size_t bytes) {
  auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

} // namespace

host_segment::layout::layout(const placement& where)
    : places(static_cast<std::size_t>(where.ranks_on_this_host())),
      piece(tuning::piece_bytes(where.most_ranks_on_a_host(), where.spans_hosts())),
      flags_at(places * sizeof(signals)), rings_at(in_whole_pages(flags_at + places * places)),
      parts_at(in_whole_pages(rings_at + places * places * piece_ring::bytes_for(piece))),
      bytes(parts_at + shelf_bytes(first_parts)) {}

std::size_t host_segment::layout::shelf_bytes(std::size_t parts) const {
  return parts / first_parts * in_whole_pages(places * first_parts * sizeof(board_part));
}

descriptor host_segment::create(const placement& where) {
  return create_memory_file(layout{where}.bytes);
}

host_segment::host_segment(descriptor memory, const placement& where, doorbells& bells)
    : where_(where), bells_(bells), layout_(where), memory_(std::move(memory)),
      base_(map_memory_file(memory_, 0, layout_.bytes, map_access::read_and_write)) {
  for (int rank = 0; rank < where.size(); ++rank) {
    if (!where.is_on_this_host(rank))
      continue;
    signals& theirs = signals_of(where.place_of(rank));
    bells[rank].share(theirs.bell);
    if (where.is_own(rank))
      continue;
    signals& first = signals_of(where.at(where.process_of(rank)).first_place);
    bells[rank].connect([&theirs, &first](listener who) {
      theirs.rung.fetch_or(1U << static_cast<unsigned>(who));
      first.wake_forwarder.fetch_add(1);
      futex_wake_one(first.wake_forwarder, futex_scope::host);
    });
  }
}

host_segment::~host_segment() {
  stop_forwarding();
}

void host_segment::start_forwarding() {
  wake_forwarder_ = std::thread{[this] { forward_rings(); }};
}

void host_segment::stop_forwarding() {
  if (!wake_forwarder_.joinable())
    return;
  is_closing_ = true;
  std::atomic<std::uint32_t>& wake_forwarder = signals_of(where_.own().first_place).wake_forwarder;
  wake_forwarder.fetch_add(1);
  futex_wake_one(wake_forwarder, futex_scope::host);
  wake_forwarder_.join();
}

// Another process can wake a thread of this one, but cannot send a message to an actor.
void host_segment::forward_rings() {
  const placement::process& own = where_.own();
  std::atomic<std::uint32_t>& wake_forwarder = signals_of(own.first_place).wake_forwarder;
  for (std::uint32_t seen = wake_forwarder.load(); !is_closing_; seen = wake_forwarder.load()) {
    for (int index = 0; index < own.ranks; ++index) {
      std::uint32_t rung = signals_of(own.first_place + index).rung.exchange(0);
      for (listener who : {listener::actor, listener::progress_actor})
        if ((rung >> static_cast<unsigned>(who) & 1U) != 0)
          bells_[own.first_rank + index].forward(who);
    }
    futex_wait(wake_forwarder, seen, futex_scope::host);
  }
}

std::byte* host_segment::part_of(int place, std::size_t index) {
  auto on_shelf = [&](std::size_t slot) {
    return (slot * layout_.places + place) * sizeof(board_part);
  };
  if (index < layout::first_parts)
    return base_.get() + layout_.parts_at + on_shelf(index);
  std::size_t first = std::bit_floor(index);
  std::scoped_lock lock{shelves_mutex_};
  auto shelf = shelves_.find(first);
  if (shelf == shelves_.end()) {
    std::size_t bytes = layout_.shelf_bytes(first);
    std::size_t end = layout_.parts_at + 2 * bytes;
    extend_memory_file(memory_, end);
    mapping added = map_memory_file(memory_, end - bytes, bytes, map_access::read_and_write);
    shelf = shelves_.emplace(first, std::move(added)).first;
  }
  return shelf->second.get() + on_shelf(index - first);
}

piece_ring::site host_segment::ring(int from, int to) const {
  std::size_t index = to * layout_.places + from;
  return {base_.get() + layout_.rings_at + index * piece_ring::bytes_for(layout_.piece),
          reinterpret_cast<std::atomic<bool>*>(base_.get() + layout_.flags_at) + index};
}

} // namespace actors::detail
