#pragma once

// The file without a name that holds what the processes of a host share. Each function throws
// `error`, with what is needed.

#include "transport/descriptor.hpp"

#include <cstddef>
#include <memory>
#include <span>

namespace actors::detail {

struct unmapper {
  void operator()(std::byte* start) const;
  std::size_t bytes;
};

using mapping = std::unique_ptr<std::byte, unmapper>;

enum class map_access : bool { read, read_and_write };

descriptor create_memory_file(std::size_t bytes);

/// Processes may do so at the same time, since it never shortens the file.
void extend_memory_file(const descriptor& file, std::size_t end);

mapping map_memory_file(const descriptor& file, std::size_t offset, std::size_t bytes,
                        map_access access);

/// For a part of what is mapped for reading.
void allow_writing(std::span<std::byte> part);

} // namespace actors::detail
