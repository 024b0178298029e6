#include "device/text.hpp"

#include <fmt/core.h>

#include <array>

namespace actors::detail {

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& owned_packet : lower)
    if (owned_packet >= 'A' && owned_packet <= 'Z')
      owned_packet = static_cast<char>(owned_packet - 'A' + 'a');
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos)
    return {};
  return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit)
    amount /= 1024;
  return fmt::format("{:.4g} {}", amount, units[unit]);
}

std::string cuda_version_text(int code) {
  return fmt::format("{}.{}", code / 1000, code % 1000 / 10);
}

} // namespace actors::detail
