#pragma once

#include "common/file.hpp"

#include <bit>
#include <optional>
#include <string>

namespace app {

/// A file or pipe of UTF-8, or of UTF-16 with a byte-order mark, read as UTF-8 a block at a time.
/// Every failure is an `input_error`.
class text_stream {
public:
  explicit text_stream(std::string path);

  const std::string& path() const { return path_; }

  /// Appends the next block to `text`. Returns false at the end, where there is none.
  bool append_to(std::string& text);

private:
  std::string path_;
  open_file file_;
  bool at_start_ = true;
  std::optional<std::endian> utf16_;
};

} // namespace app
