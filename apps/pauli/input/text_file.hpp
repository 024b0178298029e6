#pragma once

#include <string>

namespace pauli {

/// The text of a file or pipe as UTF-8. It may be UTF-8, or UTF-16 with a byte-order mark.
/// Throws `input_error`.
std::string read_text_file(const std::string& path);

} // namespace pauli
