#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace app {

/// Text from the input as an error shows it: quoted, shortened, and without control characters.
std::string shown(std::string_view text);

/// Whether two texts differ in nothing but the case of ASCII letters.
bool same_letters(std::string_view left, std::string_view right);

/// A count for people, such as "10,851".
std::string grouped(std::int64_t count);

/// Such as "1 file" or "1,200 files".
std::string counted(std::int64_t count, std::string_view noun);

/// A size for people, such as "1.5 GiB".
std::string format_size(std::uint64_t bytes);

/// One line of a report's table.
std::string row(std::string_view name, std::string_view value, std::string_view beside = {});

} // namespace app
