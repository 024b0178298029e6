#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace app {

// Checkpoints hold numbers as memory does.
static_assert(std::endian::native == std::endian::little);

template <class Plain>
std::span<const std::byte> object_bytes(const Plain& value) {
  return std::as_bytes(std::span{&value, 1});
}

/// The CRC-32 of some bytes, and their number.
struct checksum {
  std::uint64_t size = 0;
  std::uint32_t crc = 0;

  void add(std::span<const std::byte> bytes);

  /// Adds the bytes that `following` stands for.
  void add(const checksum& following);
};

/// What every checkpoint starts with.
struct checkpoint_mark {
  std::array<char, 8> signature{};
  std::uint32_t version = 0;
};

struct checkpoint_kind {
  std::string_view program;
  checkpoint_mark mark;
};

/// Reads a checkpoint that may be damaged. Each refusal is an `input_error` that names the file.
class checkpoint_reader {
public:
  checkpoint_reader(std::FILE* file, std::string name) : file_{file}, name_{std::move(name)} {}

  /// Reads a header that starts with the mark of `kind`.
  template <class Header>
  Header read_header(const checkpoint_kind& kind) const {
    Header header;
    read_mark(kind);
    header.mark = kind.mark;
    read(std::as_writable_bytes(std::span{&header, 1}).subspan(sizeof header.mark));
    return header;
  }

  /// It allocates in step with what it reads, whatever `count` claims.
  template <class Plain>
  std::vector<Plain> read_array(std::size_t count) const {
    std::vector<Plain> items;
    while (items.size() < count) {
      std::size_t done = items.size();
      items.resize(done + std::min(count - done, done + 4096));
      read(std::as_writable_bytes(std::span{items}.subspan(done)));
    }
    return items;
  }

  void read(std::span<std::byte> bytes) const;
  void seek(std::uint64_t offset) const;
  std::uint64_t size() const;

  void require(bool holds, std::string_view problem) const;
  void require_intact(bool holds, std::string_view damage) const;
  void require_checksum(bool matches) const;

private:
  void read_mark(const checkpoint_kind& kind) const;

  std::FILE* file_;
  std::string name_;
};

} // namespace app
