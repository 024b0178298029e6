#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace actors::detail {

/// The arenas of all processes of a host, as one of them has them mapped. A process *lends* a
/// buffer in its own by telling another the offset, which is the same for all.
///
/// Only its own arena is writable, so a lender may leave its call at any time. What has been read
/// is therefore good only once the lender has confirmed, afterwards, that it is still in the call.
struct arena_view {
  /// Nothing if the buffer lies elsewhere.
  std::optional<std::uint64_t> offset_of(const std::byte* own) const {
    std::size_t offset =
        reinterpret_cast<std::uintptr_t>(own) - reinterpret_cast<std::uintptr_t>(all.data());
    return offset < all.size() ? std::optional{offset} : std::nullopt;
  }

  const std::byte* at(std::uint64_t offset) const { return all.data() + offset; }

  /// Empty unless the job shares its buffers.
  std::span<const std::byte> all;
};

} // namespace actors::detail
