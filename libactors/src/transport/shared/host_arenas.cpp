#include "transport/shared/host_arenas.hpp"

#include "actors/error.hpp"
#include "transport/shared/memory_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace actors::detail {

namespace {

/// The arenas lie far beyond all else in the memory, and take at most this much of it.
constexpr std::size_t arenas_at = std::size_t{1} << 44U;
constexpr std::size_t most_arena_bytes = std::size_t{1} << 44U;
constexpr std::size_t rank_arena_bytes = std::size_t{64} << 30U;

} // namespace

// The sizes depend on the placement alone, so that all processes lay the arenas out alike.
host_arenas host_arenas::open(const descriptor& memory, const placement& where) try {
  auto places = static_cast<std::size_t>(where.ranks_on_this_host());
  std::size_t for_a_rank = std::bit_floor(std::min(rank_arena_bytes, most_arena_bytes / places));
  std::size_t bytes = places * for_a_rank;
  extend_memory_file(memory, arenas_at + bytes);
  std::shared_ptr<std::byte> all = map_memory_file(memory, arenas_at, bytes, map_access::read);
  std::span own{all.get() + where.own().first_place * for_a_rank, where.own().ranks * for_a_rank};
  allow_writing(own);
  return {std::make_shared<buffer_arena>(std::shared_ptr<std::byte>{all, own.data()}, own.size()),
          {{all.get(), bytes}}};
} catch (const error& failure) {
  throw error{fmt::format("the option share_buffers is on, so {}", failure.what())};
}

} // namespace actors::detail
