#include "input/text_file.hpp"

#include "input/input_error.hpp"
#include "input/limits.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace pauli {

namespace {

struct file_closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void fail_to_read(const std::string& path) {
  throw input_error{path, "cannot read it: " + std::generic_category().message(errno)};
}

std::string read_bytes(const std::string& path) {
  std::unique_ptr<std::FILE, file_closer> file{std::fopen(path.c_str(), "rb")};
  if (!file)
    fail_to_read(path);
  std::string bytes;
  std::array<char, 65536> block{};
  while (std::feof(file.get()) == 0) {
    std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0)
      fail_to_read(path);
    if (bytes.size() + count > limits::file_bytes)
      throw input_error{path, fmt::format("the file is over the limit of {} MiB", //
                                          limits::file_bytes >> 20)};
    bytes.append(block.data(), count);
  }
  return bytes;
}

// Characters beyond 16 bits can only be in comments, so surrogates need not be joined.
std::string from_utf16(std::string_view bytes, std::endian order) {
  std::size_t high = order == std::endian::big ? 0 : 1;
  std::string text;
  auto put = [&](unsigned byte) { text.push_back(static_cast<char>(byte)); };
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    unsigned code = static_cast<unsigned char>(bytes[high]) * 256U +
                    static_cast<unsigned char>(bytes[1 - high]);
    if (code < 0x80) {
      put(code);
      continue;
    }
    if (code < 0x800) {
      put(0xc0 | code >> 6);
    } else {
      put(0xe0 | code >> 12);
      put(0x80 | (code >> 6 & 0x3f));
    }
    put(0x80 | (code & 0x3f));
  }
  return text;
}

} // namespace

std::string read_text_file(const std::string& path) {
  std::string bytes = read_bytes(path);
  if (bytes.starts_with("\xff\xfe"))
    return from_utf16(bytes, std::endian::little);
  if (bytes.starts_with("\xfe\xff"))
    return from_utf16(bytes, std::endian::big);
  return bytes;
}

} // namespace pauli
