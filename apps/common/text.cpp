#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace app {

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string result = "'";
  for (char letter : text.substr(0, longest)) {
    if (letter >= ' ' && letter <= '~')
      result += letter;
    else
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return result + (text.size() > longest ? "...'" : "'");
}

bool same_letters(std::string_view left, std::string_view right) {
  auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::string grouped(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3)
    digits.insert(end - 3, ",");
  return digits;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string format_size(std::uint64_t bytes) {
  constexpr std::string_view prefixes = "KMGT";
  if (bytes < 1024)
    return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::size_t prefix = 0;
  for (; value >= 1024 && prefix + 1 < prefixes.size(); ++prefix)
    value /= 1024;
  return fmt::format("{:.1f} {}iB", value, prefixes[prefix]);
}

std::string row(std::string_view name, std::string_view value, std::string_view beside) {
  if (beside.empty())
    return fmt::format("{:<16}{}\n", name, value);
  return fmt::format("{:<16}{:<19} {}\n", name, value, beside);
}

} // namespace app
