#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace actors::detail {

namespace {

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

/// The length of the printable character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
  auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80)
    return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size())
    return 0;
  char32_t code = lead & (0x7fU >> length);
  for (char byte : text.substr(1, length - 1)) {
    if (!continues_character(byte))
      return 0;
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  char32_t lowest = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  return code >= lowest && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

std::size_t width_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

} // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    std::size_t length = printable_length(text);
    if (length > 0)
      shown += text.substr(0, length);
    else if (text[0] == '\n')
      shown += "\\n";
    else
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kept = 200;
  if (text.size() > 2 * kept + 3)
    return fmt::format("\"{}...{}\"", printable(text.substr(0, kept)),
                       printable(text.substr(text.size() - kept)));
  return fmt::format("\"{}\"", printable(text));
}

std::string rank_list(std::span<const int> ranks) {
  constexpr std::size_t most_runs = 8;
  std::vector<std::string> runs;
  std::size_t first = 0;
  while (first < ranks.size() && runs.size() < most_runs) {
    int step = first + 1 < ranks.size() ? ranks[first + 1] - ranks[first] : 1;
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] - ranks[last] == step)
      ++last;
    if (step == 1 && last > first) {
      runs.push_back(fmt::format("{}-{}", ranks[first], ranks[last]));
    } else if (last - first >= 4) {
      runs.push_back(fmt::format("{}-{} step {}", ranks[first], ranks[last], step));
    } else {
      runs.push_back(fmt::to_string(ranks[first]));
      last = first;
    }
    first = last + 1;
  }
  if (first < ranks.size())
    runs.push_back(fmt::format("and {} more", ranks.size() - first));
  return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", fmt::join(runs, ", "));
}

std::string duration_text(std::chrono::duration<double> length) {
  double count = length.count();
  if (count < 0.9995)
    return fmt::format("{:.3g} ms", count * 1e3);
  if (count < 120)
    return fmt::format("{:.3g} s", count);
  return count < 7200 ? fmt::format("{:.3g} min", count / 60)
                      : fmt::format("{:.3g} h", count / 3600);
}

std::string columns(const std::vector<row>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const row& cells : rows) {
    widths.resize(std::max(widths.size(), cells.size()));
    // A row's last cell has nothing to push aside.
    for (std::size_t at = 0; at + 1 < cells.size(); ++at)
      widths[at] = std::max(widths[at], width_of(cells[at]));
  }
  std::string text;
  for (const row& cells : rows) {
    std::string line{indent};
    for (std::size_t at = 0; at < cells.size(); ++at) {
      line += cells[at];
      if (at + 1 < cells.size())
        line.append(widths[at] - width_of(cells[at]) + 2, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

} // namespace actors::detail
