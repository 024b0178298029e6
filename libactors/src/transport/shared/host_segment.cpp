#include "transport/shared/host_segment.hpp"

#include "actors/error.hpp"
#include "device/text.hpp"

#include <fmt/format.h>

#include <bit>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace actors::detail {

namespace {

constexpr int read_and_write = PROT_READ | PROT_WRITE;

/// The arenas lie far beyond all else in the memory, and take at most this much of it.
constexpr std::size_t arenas_at = std::size_t{1} << 44U;
constexpr std::size_t most_arena_bytes = std::size_t{1} << 44U;
constexpr std::size_t rank_arena_bytes = std::size_t{64} << 30U;

[[noreturn]] void lack_memory(std::size_t bytes) {
  throw error{fmt::format("the ranks of this host need {} of address space to share, little of "
                          "which is ever used: {}; raise ulimit -v and ulimit -f, or set "
                          "ACTORS_TRANSPORT=mailbox",
                          size_text(bytes), std::generic_category().message(errno))};
}

// Beyond this limit a file that grows would raise SIGXFSZ.
void check_file_limit(std::size_t bytes) {
  if (rlimit largest{}; getrlimit(RLIMIT_FSIZE, &largest) == 0 && largest.rlim_cur < bytes) {
    errno = EFBIG;
    lack_memory(bytes);
  }
}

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
  std::size_t bytes = layout{where}.bytes;
  check_file_limit(bytes);
  descriptor memory{memfd_create("actors", MFD_CLOEXEC)};
  if (!memory || fchmod(memory.get(), S_IRUSR | S_IWUSR) != 0 ||
      ftruncate(memory.get(), static_cast<off_t>(bytes)) != 0)
    lack_memory(bytes);
  return memory;
}

host_segment::mapping host_segment::map(std::size_t offset, std::size_t bytes, int access) const {
  void* start = mmap(nullptr, bytes, access, MAP_SHARED | MAP_NORESERVE, memory_.get(),
                     static_cast<off_t>(offset));
  if (start == MAP_FAILED)
    lack_memory(offset + bytes);
  madvise(start, bytes, MADV_DONTDUMP);
  return {static_cast<std::byte*>(start), {bytes}};
}

void host_segment::unmapper::operator()(std::byte* start) const {
  munmap(start, bytes);
}

host_segment::host_segment(descriptor memory, const placement& where, doorbells& bells)
    : where_(where), bells_(bells), layout_(where), memory_(std::move(memory)),
      base_(map(0, layout_.bytes, read_and_write)) {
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

// The sizes depend on the placement alone, so that all processes lay the arenas out alike.
std::shared_ptr<buffer_arena> host_segment::open_arenas() {
  std::size_t for_a_rank =
      std::bit_floor(std::min(rank_arena_bytes, most_arena_bytes / layout_.places));
  arenas_bytes_ = layout_.places * for_a_rank;
  extend_to(arenas_at + arenas_bytes_);
  arenas_ = map(arenas_at, arenas_bytes_, PROT_READ);
  std::byte* own = arenas_.get() + where_.own().first_place * for_a_rank;
  std::size_t own_bytes = where_.own().ranks * for_a_rank;
  if (mprotect(own, own_bytes, read_and_write) != 0)
    lack_memory(arenas_bytes_);
  return std::make_shared<buffer_arena>(std::shared_ptr<std::byte>{arenas_, own}, own_bytes);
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

// Processes may extend the memory at the same time, and fallocate never shortens it.
void host_segment::extend_to(std::size_t end) const {
  check_file_limit(end);
  while (fallocate(memory_.get(), 0, static_cast<off_t>(end - 1), 1) != 0)
    if (errno != EINTR)
      lack_memory(end);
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
    extend_to(end);
    shelf = shelves_.emplace(first, map(end - bytes, bytes, read_and_write)).first;
  }
  return shelf->second.get() + on_shelf(index - first);
}

piece_ring::site host_segment::ring(int from, int to) const {
  std::size_t index = to * layout_.places + from;
  return {base_.get() + layout_.rings_at + index * piece_ring::bytes_for(layout_.piece),
          reinterpret_cast<std::atomic<bool>*>(base_.get() + layout_.flags_at) + index};
}

} // namespace actors::detail
