#include "common/text_stream.hpp"

#include "common/input_error.hpp"

#include <utility>

namespace app {

namespace {

constexpr std::size_t block_bytes = 65536;

// No reader gives a meaning to characters beyond 16 bits, so surrogates need not be joined.
void append_utf16(std::string& text, std::string_view bytes, std::endian order) {
  std::size_t high = order == std::endian::big ? 0 : 1;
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
}

} // namespace

text_stream::text_stream(std::string path) : path_{std::move(path)}, file_{open_to_read(path_)} {}

bool text_stream::append_to(std::string& text) {
  if (std::feof(file_.get()) != 0)
    return false;
  std::string bytes(block_bytes, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file_.get()));
  if (std::ferror(file_.get()) != 0)
    throw_read_error(path_);
  if (std::exchange(at_start_, false)) {
    if (bytes.starts_with("\xff\xfe"))
      utf16_ = std::endian::little;
    else if (bytes.starts_with("\xfe\xff"))
      utf16_ = std::endian::big;
  }
  if (!utf16_)
    text += bytes;
  else if (bytes.size() % 2 == 0)
    append_utf16(text, bytes, *utf16_);
  else
    throw input_error{path_, "it is UTF-16, and ends in the middle of a character"};
  return !bytes.empty();
}

} // namespace app
