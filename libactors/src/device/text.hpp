#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace actors::detail {

std::string lower_case(std::string_view text);

/// `text` without the blanks at its ends.
std::string_view trimmed(std::string_view text);

/// As `1.5 GiB`, rounded for people to read.
std::string size_text(std::uint64_t bytes);

/// `13.0` for 13000.
std::string cuda_version_text(int code);

} // namespace actors::detail
