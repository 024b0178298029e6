#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace fit {

enum class quote_fault : std::uint8_t { none, never_closed, text_follows };

/// One row of a CSV file, as views of its text.
struct csv_record {
  /// Without their quotes and outer blanks. A quote inside one is still doubled.
  std::vector<std::string_view> fields;
  /// The whole row, with its line end.
  std::string_view text;
  /// More than 1 if there are line breaks between quotes.
  std::int64_t lines = 1;
  quote_fault fault = quote_fault::none;

  /// Replaces this with the first row of `source`. A run of blanks counts as one blank delimiter.
  void split(std::string_view source, char delimiter);

  /// The number of fields up to the last that is not empty.
  std::size_t filled() const;
};

/// The first line of `text` with its end, which may be LF, CRLF or CR.
std::string_view first_line(std::string_view text);

/// `text` without the blanks at its ends, which include no-break spaces and byte-order marks.
std::string_view trimmed(std::string_view text);

} // namespace fit
