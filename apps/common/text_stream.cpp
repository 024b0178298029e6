#include "common/text_stream.hpp"

#include "common/input_error.hpp"

#include <cstdint>
#include <optional>
#include <utility>

#include <unistd.h>

namespace app {

namespace {

constexpr std::size_t block_bytes = 65536;
constexpr auto conversion_failed = static_cast<std::size_t>(-1);

// U+FFFD. No two bytes of UTF-16 take more room in UTF-8.
constexpr std::string_view replacement_character = "\xef\xbf\xbd";

std::optional<std::string> supplied_input;

} // namespace

void supply_standard_input(std::string text) {
  supplied_input.emplace(std::move(text));
}

text_stream::text_stream(const std::string& path) : text_stream{path, open_to_read(path)} {}

text_stream::text_stream(std::string path, open_file file)
    : path_{std::move(path)}, file_{std::move(file)} {}

text_stream text_stream::of_standard_input() {
  std::string name = "standard input";
  open_file file;
  if (supplied_input)
    file.reset(fmemopen(supplied_input->data(), supplied_input->size(), "rb"));
  else if (int copy = dup(STDIN_FILENO); copy >= 0)
    file.reset(fdopen(copy, "rb"));
  if (!file)
    throw_read_error(name);
  return {name, std::move(file)};
}

bool text_stream::append_to(std::string& text) {
  if (std::feof(file_.get()) != 0)
    return false;
  std::string bytes(block_bytes, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file_.get()));
  if (std::ferror(file_.get()) != 0)
    throw_read_error(path_);
  if (std::exchange(at_start_, false) &&
      (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))) {
    iconv_t opened = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      throw input_error{path_, "it is UTF-16, which this system's iconv lacks; save it as UTF-8"};
    from_utf16_.reset(opened);
  }
  if (!from_utf16_) {
    text += bytes;
    return !bytes.empty();
  }
  if (bytes.size() % 2 != 0)
    throw input_error{path_, "it is UTF-16, and ends in the middle of a character"};
  undecoded_ += bytes;
  bool has_block = !undecoded_.empty();
  decode_to(text);
  return has_block;
}

void text_stream::decode_to(std::string& text) {
  std::string decoded(undecoded_.size() / 2 * replacement_character.size(), '\0');
  char* in = undecoded_.data();
  char* out = decoded.data();
  std::size_t in_left = undecoded_.size();
  std::size_t out_left = decoded.size();
  while (iconv(from_utf16_.get(), &in, &in_left, &out, &out_left) == conversion_failed) {
    if (errno == EINVAL && std::feof(file_.get()) == 0)
      break;
    // Half a surrogate pair does no harm in a comment or an unused column. Dropping it could join
    // two numbers, so it becomes a character that no reader accepts elsewhere.
    out += replacement_character.copy(out, out_left);
    out_left -= replacement_character.size();
    in += 2;
    in_left -= 2;
  }
  text.append(decoded.data(), out);
  undecoded_.erase(0, undecoded_.size() - in_left);
}

} // namespace app
