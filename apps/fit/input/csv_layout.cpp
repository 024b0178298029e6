#include "input/csv_layout.hpp"

#include "common/input_error.hpp"
#include "common/text.hpp"
#include "input/limits.hpp"

#include <algorithm>

namespace fit {

namespace {

/// A header of one column gets the first, with which its rows may hold decimal commas.
constexpr std::string_view delimiters = "\t;,|";

/// A line that is not blank, and all that follows it.
struct line_start {
  std::string_view text;
  std::int64_t number;
};

struct header {
  line_start start;
  char delimiter;
  csv_record record;
};

std::vector<line_start> first_lines(std::string_view text) {
  std::vector<line_start> lines;
  for (std::int64_t number = 1; !text.empty() && lines.size() <= limits::title_lines; ++number) {
    std::string_view line = first_line(text);
    if (!trimmed(line).empty())
      lines.push_back({text, number});
    text.remove_prefix(line.size());
  }
  return lines;
}

header header_at(const line_start& start, char delimiter) {
  header found{start, delimiter, {}};
  std::string_view text = start.text;
  // NumPy writes its header as a comment.
  if (delimiter == ' ' && text.starts_with("# "))
    text.remove_prefix(1);
  found.record.split(text, delimiter);
  if (found.record.fault != quote_fault::none)
    found.record.fields.clear();
  return found;
}

/// The fields that are exactly `name`, or else those that differ in case or by a leading #.
std::vector<std::size_t> fields_named(const csv_record& record, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> alike;
  for (std::size_t index = 0; index < record.fields.size(); ++index) {
    std::string_view field = record.fields[index];
    if (field == name)
      exact.push_back(index);
    if (index == 0 && field.starts_with('#'))
      field = trimmed(field.substr(1));
    if (app::same_letters(field, name))
      alike.push_back(index);
  }
  return exact.empty() ? alike : exact;
}

/// The first line that names the column, split in the way that gives it the most fields.
std::optional<header> find_header(const std::vector<line_start>& lines, std::string_view tried,
                                  std::string_view name) {
  std::optional<header> best;
  for (auto line = lines.begin(); line != lines.end() && !best; ++line)
    for (char delimiter : tried)
      if (header each = header_at(*line, delimiter);
          !fields_named(each.record, name).empty() &&
          (!best || each.record.fields.size() > best->record.fields.size()))
        best = std::move(each);
  return best;
}

/// The line that is most likely the header, for a message.
header widest_line(const std::vector<line_start>& lines) {
  header widest = header_at(lines.front(), delimiters.front());
  for (const line_start& line : lines)
    for (char delimiter : delimiters)
      if (header each = header_at(line, delimiter);
          each.record.filled() > widest.record.filled() && !is_number(each.record.fields.front()))
        widest = std::move(each);
  return widest;
}

std::size_t field_of(const header& top, std::string_view name, std::string_view path) {
  constexpr std::size_t most_listed = 40;
  std::vector<std::size_t> found = fields_named(top.record, name);
  if (found.size() > 1)
    throw app::input_error{path, top.start.number,
                           fmt::format("columns {} and {} are both named {}", found[0] + 1,
                                       found[1] + 1, app::shown(name))};
  if (!found.empty())
    return found.front();
  std::string listed;
  for (std::size_t index = 0; index < std::min(top.record.filled(), most_listed); ++index)
    listed += (index == 0 ? "; this line has " : ", ") + app::shown(top.record.fields[index]);
  throw app::input_error{path, top.start.number,
                         fmt::format("no header names a column {}{}{}", app::shown(name), listed,
                                     top.record.filled() > most_listed ? ", ..." : "")};
}

/// The first mark that a wanted column shows, or else any column, or else the usual one.
decimal_mark find_decimal_mark(std::string_view rows, const csv_layout& layout) {
  std::optional<decimal_mark> elsewhere;
  for (csv_record record; !rows.empty(); rows.remove_prefix(record.text.size())) {
    record.split(rows, layout.delimiter);
    for (std::size_t index = 0; index < record.fields.size(); ++index) {
      std::optional<decimal_mark> mark = mark_shown_by(record.fields[index]);
      if (mark && (index == layout.value_field || index == layout.weight_field))
        return *mark;
      if (!elsewhere)
        elsewhere = mark;
    }
  }
  return elsewhere.value_or(layout.delimiter == ';' ? decimal_mark::comma : decimal_mark::point);
}

} // namespace

bool csv_layout::looks_like_row(const csv_record& record) const {
  return record.fields.size() >= names.size() && record.filled() <= names.size() &&
         is_number(record.fields[value_field]);
}

// A true row with a line break in a field may well have one end that looks like a row.
bool csv_layout::hides_rows(const csv_record& record) const {
  if (record.lines == 1)
    return false;
  int rows = 0;
  csv_record part;
  for (std::string_view rest = record.text; !rest.empty();) {
    std::string line{first_line(rest)};
    rest.remove_prefix(line.size());
    bool is_end = std::erase(line, '"') > 0;
    part.split(line, delimiter);
    if (looks_like_row(part) && (!is_end || ++rows > 1))
      return true;
  }
  return false;
}

csv_layout find_layout(std::string_view start, std::string_view path, const csv_request& request) {
  if (start.find('\0') != std::string_view::npos)
    throw app::input_error{path, "it is not text; unpack it, or save it as CSV"};
  std::vector<line_start> lines = first_lines(start);
  if (lines.empty())
    throw app::input_error{path, "it has no header, which names the columns"};
  std::optional<header> found = find_header(lines, delimiters, request.value_column);
  // Blanks are tried last, since a title may well hold the column's name as a word.
  if (!found)
    found = find_header(lines, " ", request.value_column);
  header top = found ? *std::move(found) : widest_line(lines);

  csv_layout layout;
  layout.delimiter = top.delimiter;
  layout.value_field = field_of(top, request.value_column, path);
  if (request.weight_column)
    layout.weight_field = field_of(top, *request.weight_column, path);
  for (std::size_t index = 0; index < top.record.filled(); ++index)
    layout.names.emplace_back(top.record.fields[index]);
  layout.rows_byte = top.record.text.data() + top.record.text.size() - start.data();
  layout.rows_line = top.start.number + top.record.lines;
  layout.decimal = request.decimal ? *request.decimal
                                   : find_decimal_mark(start.substr(layout.rows_byte), layout);

  if (layout.hides_rows(top.record))
    throw app::input_error{path, top.start.number, hidden_rows_cause};
  csv_record title;
  for (auto line = lines.begin(); line->number < top.start.number; ++line)
    if (title.split(first_line(line->text), layout.delimiter); layout.looks_like_row(title))
      throw app::input_error{path, line->number,
                             fmt::format("this looks like a row, but is above the header on line "
                                         "{}; move it or delete it",
                                         top.start.number)};
  return layout;
}

} // namespace fit
