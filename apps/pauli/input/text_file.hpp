#pragma once

#include "input/lexer.hpp"
#include "input/limits.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace pauli {

/// The text of a file or pipe as UTF-8. It may be UTF-8, or UTF-16 with a byte-order mark.
/// The path `-` is standard input. Throws `input_error`.
std::string read_text_file(const std::string& path, std::size_t byte_limit = limits::file_bytes);

/// A text, with what a reader needs to name it in errors.
struct option_text {
  std::string text;
  std::string source;
  text_origin origin = text_origin::option;
};

/// The value of `option` itself or, if that is `@FILE`, the text of the file.
option_text read_option_text(std::string_view value, std::string_view option,
                             std::size_t byte_limit = limits::file_bytes);

} // namespace pauli
