#include "common/checkpoint_reader.hpp"

#include "common/file.hpp"
#include "common/input_error.hpp"

#include <zlib.h>

#include <sys/stat.h>

namespace app {

void checksum::add(std::span<const std::byte> bytes) {
  // Given a null pointer, zlib starts afresh.
  if (bytes.empty())
    return;
  crc = static_cast<std::uint32_t>(
      crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  size += bytes.size();
}

void checksum::add(const checksum& following) {
  crc = static_cast<std::uint32_t>(
      crc32_combine(crc, following.crc, static_cast<z_off_t>(following.size)));
  size += following.size;
}

void checkpoint_reader::read_mark(const checkpoint_kind& kind) const {
  checkpoint_mark found;
  require(std::fread(found.signature.data(), found.signature.size(), 1, file_) == 1 &&
              found.signature == kind.mark.signature,
          fmt::format("it is not a checkpoint of {}", kind.program));
  read(std::as_writable_bytes(std::span{&found.version, 1}));
  require(found.version == kind.mark.version,
          fmt::format("the checkpoint has format version {}, but this program reads version {}",
                      found.version, kind.mark.version));
}

void checkpoint_reader::read(std::span<std::byte> bytes) const {
  require_intact(std::fread(bytes.data(), 1, bytes.size(), file_) == bytes.size(),
                 "it ends too early");
}

void checkpoint_reader::seek(std::uint64_t offset) const {
  if (fseeko(file_, static_cast<off_t>(offset), SEEK_SET) != 0)
    throw_read_error(name_);
}

std::uint64_t checkpoint_reader::size() const {
  struct stat facts{};
  if (fstat(fileno(file_), &facts) != 0)
    throw_read_error(name_);
  require(S_ISREG(facts.st_mode), "it is not a regular file");
  return static_cast<std::uint64_t>(facts.st_size);
}

void checkpoint_reader::require(bool holds, std::string_view problem) const {
  if (holds)
    return;
  if (std::ferror(file_) != 0)
    throw_read_error(name_);
  throw input_error{name_, problem};
}

void checkpoint_reader::require_intact(bool holds, std::string_view damage) const {
  if (!holds)
    require(false, fmt::format("the checkpoint is damaged: {}", damage));
}

void checkpoint_reader::require_checksum(bool matches) const {
  require_intact(matches, "its checksum does not match");
}

} // namespace app
