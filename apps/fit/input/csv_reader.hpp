#pragma once

#include "common/text_stream.hpp"
#include "input/csv_layout.hpp"

namespace fit {

/// Goes through the rows of one CSV file, holding only a window of it. It passes over titles, blank
/// rows and repeats of the header; anything else is a row or an `input_error`.
class csv_reader {
public:
  csv_reader(const std::string& path, const csv_request& request);

  /// Moves to the next row and checks its shape. Returns false at the end.
  bool next();

  double value() const { return number_at(layout_.value_field); }

  /// 1 if no column of weights was asked for.
  double weight() const;

private:
  std::string_view window();
  void check_quotes() const;
  double number_at(std::size_t field) const;
  [[noreturn]] void fail(std::string_view cause) const;

  app::text_stream file_;
  std::string text_;
  std::size_t position_ = 0;
  bool is_mark_given_;
  csv_layout layout_;
  csv_record record_;
  std::int64_t line_ = 1;
  std::int64_t next_line_ = 1;
};

} // namespace fit
