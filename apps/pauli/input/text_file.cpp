#include "input/text_file.hpp"

#include "common/text_stream.hpp"
#include "input/input_error.hpp"

#include <filesystem>

namespace pauli {

std::string read_text_file(const std::string& path, std::size_t byte_limit) {
  app::text_stream file =
      path == "-" ? app::text_stream::of_standard_input() : app::text_stream{path};
  std::string text;
  // Growing by doubling would take up to three times the size of a large file.
  std::error_code has_no_size;
  if (std::uintmax_t size = std::filesystem::file_size(path, has_no_size); size <= byte_limit)
    text.reserve(size);
  for (std::size_t start = 0; file.append_to(text); start = text.size()) {
    // A device or a large binary file would otherwise fill gigabytes before its first error.
    if (start > limits::file_bytes && text.find('\0', start) != std::string::npos)
      throw input_error{source_name(path), "the file is not text"};
    if (text.size() > byte_limit)
      throw input_error{source_name(path),
                        fmt::format("the file is over the limit of {} MiB", byte_limit >> 20)};
  }
  return text;
}

option_text read_option_text(std::string_view value, std::string_view option,
                             std::size_t byte_limit) {
  if (!value.starts_with('@'))
    return {std::string{value}, std::string{option}, text_origin::option};
  std::string path{value.substr(1)};
  if (path.empty())
    throw input_error{option, "expected a file's name after '@'"};
  return {read_text_file(path, byte_limit), std::string{source_name(path)}, text_origin::file};
}

} // namespace pauli
