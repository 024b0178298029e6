#include "transport/shared/host_segment.hpp"

#include "actors/error.hpp"
#include "device/text.hpp"
#include "transport/shared/piece_ring.hpp"

#include <fmt/format.h>

#include <system_error>

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace actors::detail {

namespace {

[[noreturn]] void lack_memory(std::size_t bytes) {
  throw error{fmt::format("the ranks of this host need {} of address space to share, little of "
                          "which is ever used: {}; raise ulimit -v and ulimit -f, or set "
                          "ACTORS_TRANSPORT=mailbox",
                          size_text(bytes), std::generic_category().message(errno))};
}

} // namespace

host_segment::layout::layout(const placement& where)
    : places(static_cast<std::size_t>(where.ranks_on_this_host())),
      piece(tuning::piece_bytes(where.most_ranks_on_a_host(), where.spans_hosts())),
      parts_at(places * sizeof(signals)),
      rings_at(parts_at + places * parts_per_rank * sizeof(board_part)),
      bytes(rings_at + places * places * piece_ring::bytes_for(piece)) {}

descriptor host_segment::create(const placement& where) {
  std::size_t bytes = layout{where}.bytes;
  // Beyond this limit ftruncate would raise SIGXFSZ.
  if (rlimit largest{}; getrlimit(RLIMIT_FSIZE, &largest) == 0 && largest.rlim_cur < bytes) {
    errno = EFBIG;
    lack_memory(bytes);
  }
  descriptor memory{memfd_create("actors", MFD_CLOEXEC)};
  if (!memory || fchmod(memory.get(), S_IRUSR | S_IWUSR) != 0 ||
      ftruncate(memory.get(), static_cast<off_t>(bytes)) != 0)
    lack_memory(bytes);
  return memory;
}

host_segment::host_segment(const descriptor& memory, const placement& where, doorbells& bells)
    : where_(where), bells_(bells), layout_(where),
      base_(static_cast<std::byte*>(mmap(nullptr, layout_.bytes, PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_NORESERVE, memory.get(), 0))) {
  if (base_ == MAP_FAILED)
    lack_memory(layout_.bytes);
  madvise(base_, layout_.bytes, MADV_DONTDUMP);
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
  munmap(base_, layout_.bytes);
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

std::byte* host_segment::part_of(int place, std::size_t index) const {
  return base_ + layout_.parts_at + (place * parts_per_rank + index) * sizeof(board_part);
}

std::byte* host_segment::ring(int from, int to) const {
  return base_ + layout_.rings_at +
         (to * layout_.places + from) * piece_ring::bytes_for(layout_.piece);
}

} // namespace actors::detail
