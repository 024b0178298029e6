#pragma once

#include "input/csv_record.hpp"
#include "input/number.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fit {

/// What to read from a CSV file.
struct csv_request {
  std::string value_column;
  std::optional<std::string> weight_column;
  /// Unset, it is found from each file.
  std::optional<decimal_mark> decimal;
};

/// How one file is written.
struct csv_layout {
  char delimiter = ',';
  decimal_mark decimal = decimal_mark::point;
  /// The header's fields, up to the last that is not empty.
  std::vector<std::string> names;
  std::size_t value_field = 0;
  std::optional<std::size_t> weight_field;
  /// Where the rows begin.
  std::size_t rows_byte = 0;
  std::int64_t rows_line = 1;

  /// Whether `record` has all the columns, and a number in that of the values.
  bool looks_like_row(const csv_record& record) const;

  /// Whether stray quotes, such as ditto marks, seem to have made one record of several rows.
  bool hides_rows(const csv_record& record) const;
};

inline constexpr std::string_view hidden_rows_cause =
    "quotes join this line to later ones that look like rows of their own; remove the stray quotes";

/// Finds the header and the dialect in `start`, the beginning of the file `path`.
/// Throws `input_error`.
csv_layout find_layout(std::string_view start, std::string_view path, const csv_request& request);

} // namespace fit
