#include "input/csv_reader.hpp"

#include "common/input_error.hpp"
#include "common/text.hpp"
#include "input/limits.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace fit {

namespace {

/// `text` up to its last line end, so that it does not end in the middle of a field.
std::string_view whole_lines(std::string_view text) {
  if (text.ends_with('\r'))
    text.remove_suffix(1);
  return text.substr(0, text.find_last_of("\r\n") + 1);
}

bool names_summary(std::string_view label) {
  constexpr auto summaries = std::to_array<std::string_view>(
      {"total", "totals", "subtotal", "grand total", "sum", "mean", "average"});
  if (label.ends_with(':'))
    label.remove_suffix(1);
  return !label.empty() && label.front() >= 'A' &&
         std::ranges::any_of(summaries, [&](auto each) { return app::same_letters(label, each); });
}

} // namespace

csv_reader::csv_reader(const std::string& path, const csv_request& request)
    : file_{path}, is_mark_given_{request.decimal.has_value()} {
  std::string_view start = window();
  if (start.size() > limits::row_bytes && start.find('\0') == std::string_view::npos) {
    start = whole_lines(start);
    if (trimmed(start).empty())
      fail(fmt::format("no header ends within {}, the limit", app::format_size(limits::row_bytes)));
  }
  layout_ = find_layout(start, file_.path(), request);
  position_ = layout_.rows_byte;
  next_line_ = layout_.rows_line;
}

bool csv_reader::next() {
  for (std::string_view rest = window(); !rest.empty(); rest = window()) {
    record_.split(rest, layout_.delimiter);
    position_ += record_.text.size();
    line_ = next_line_;
    next_line_ += record_.lines;
    check_quotes();
    if (record_.text.size() > limits::row_bytes)
      fail(fmt::format("the row is over the limit of {}", app::format_size(limits::row_bytes)));

    std::size_t filled = record_.filled();
    std::size_t columns = layout_.names.size();
    if (filled == 0 || (filled == columns && std::equal(layout_.names.begin(), layout_.names.end(),
                                                        record_.fields.begin())))
      continue;
    if (filled > columns || record_.fields.size() < columns)
      fail(fmt::format("the row has {}, and the header has {}{}",
                       app::counted(std::ssize(record_.fields), "field"), columns,
                       filled > columns && layout_.delimiter == ','
                           ? "; a field that holds a comma needs quotes"
                           : ""));
    if (names_summary(record_.fields.front()))
      fail(fmt::format("a row that starts with {} looks like a summary, not an event; delete it",
                       app::shown(record_.fields.front())));
    return true;
  }
  return false;
}

double csv_reader::weight() const {
  if (!layout_.weight_field)
    return 1;
  double found = number_at(*layout_.weight_field);
  if (std::abs(found) > limits::weight)
    fail(fmt::format("the weight {} is over the limit of {}", found, limits::weight));
  return found;
}

/// The unread text: all of it, or one byte more than a row may have.
std::string_view csv_reader::window() {
  if (position_ > limits::row_bytes) {
    text_.erase(0, position_);
    position_ = 0;
  }
  while (text_.size() - position_ <= limits::row_bytes && file_.append_to(text_)) {
  }
  return std::string_view{text_}.substr(position_, limits::row_bytes + 1);
}

void csv_reader::check_quotes() const {
  if (record_.fault == quote_fault::never_closed)
    fail("a quote is opened and not closed");
  if (record_.fault == quote_fault::text_follows)
    fail("text follows a closing quote; a quote inside quotes must be doubled");
  if (layout_.hides_rows(record_))
    fail(hidden_rows_cause);
}

double csv_reader::number_at(std::size_t field) const {
  std::string_view text = record_.fields[field];
  decimal_mark other = opposite(layout_.decimal);
  std::optional<double> found = number_in(text, layout_.decimal);
  bool is_doubtful = !is_mark_given_ &&
                     text.find(static_cast<char>(other)) != std::string_view::npos &&
                     number_in(text, other);
  if (found && !is_doubtful)
    return *found;

  std::string column = app::shown(layout_.names[field]);
  if (text.empty())
    fail(fmt::format("the column {} is empty; fill it in or delete the row", column));
  std::string subject = fmt::format("{} in the column {}", app::shown(text), column);
  if (found)
    fail(fmt::format("the {} of {} could mark decimals or thousands; give --decimal point or "
                     "--decimal comma",
                     name_of(other), subject));
  if (number_in(text, other))
    fail(fmt::format("{} has a decimal {}, but the file is read with --decimal {}", subject,
                     name_of(other), name_of(layout_.decimal)));
  fail(subject + " is not a finite number");
}

void csv_reader::fail(std::string_view cause) const {
  throw app::input_error{file_.path(), line_, cause};
}

} // namespace fit
