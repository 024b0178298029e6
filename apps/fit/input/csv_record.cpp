#include "input/csv_record.hpp"

#include <array>

namespace fit {

namespace {

using namespace std::string_view_literals;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::array blanks{" "sv,        "\t"sv,           "\r"sv,           "\n"sv,
                            "\xc2\xa0"sv, "\xe2\x80\xaf"sv, "\xe2\x80\x8b"sv, byte_order_mark};

bool is_visible_ascii(char letter) {
  return letter > ' ' && letter <= '~';
}

std::size_t field_end(std::string_view text, std::size_t at, char delimiter) {
  while (at < text.size() && text[at] != delimiter && text[at] != '\n' && text[at] != '\r')
    ++at;
  return at;
}

std::size_t closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != std::string_view::npos && text.substr(at).starts_with("\"\""))
    at = text.find('"', at + 2);
  return at;
}

std::int64_t line_breaks_in(std::string_view text) {
  std::int64_t breaks = 0;
  for (std::size_t at = 0; at < text.size(); ++at)
    if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with("\r\n")))
      ++breaks;
  return breaks;
}

} // namespace

void csv_record::split(std::string_view source, char delimiter) {
  fields.clear();
  lines = 1;
  fault = quote_fault::none;
  std::size_t at = source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  for (;; ++at) {
    while (at < source.size() && source[at] == ' ')
      ++at;
    if (at < source.size() && source[at] == '"') {
      std::size_t close = closing_quote(source, at);
      if (close == std::string_view::npos) {
        fault = quote_fault::never_closed;
        text = source;
        return;
      }
      std::string_view content = source.substr(at + 1, close - at - 1);
      lines += line_breaks_in(content);
      fields.push_back(trimmed(content));
      at = field_end(source, close + 1, delimiter);
      if (!trimmed(source.substr(close + 1, at - close - 1)).empty())
        fault = quote_fault::text_follows;
    } else {
      std::size_t start = at;
      at = field_end(source, start, delimiter);
      fields.push_back(trimmed(source.substr(start, at - start)));
    }
    if (at == source.size() || source[at] != delimiter)
      break;
  }
  text = source.substr(0, at + first_line(source.substr(at)).size());
}

std::size_t csv_record::filled() const {
  std::size_t count = fields.size();
  while (count > 0 && fields[count - 1].empty())
    --count;
  return count;
}

std::string_view first_line(std::string_view text) {
  std::size_t end = field_end(text, 0, '\n');
  return text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && !(is_visible_ascii(text.front()) && is_visible_ascii(text.back()))) {
    std::size_t before = text.size();
    for (std::string_view blank : blanks) {
      if (text.starts_with(blank))
        text.remove_prefix(blank.size());
      if (text.ends_with(blank))
        text.remove_suffix(blank.size());
    }
    if (text.size() == before)
      break;
  }
  return text;
}

} // namespace fit
