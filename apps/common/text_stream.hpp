#pragma once

#include "common/file.hpp"

#include <memory>
#include <string>
#include <type_traits>

#include <iconv.h>

namespace app {

/// From now on, this process's streams of standard input read `text` instead. Under a launcher only
/// one process has the real one. No such stream may be open.
void supply_standard_input(std::string text);

/// A file or pipe of UTF-8, or of UTF-16 with a byte-order mark, read as UTF-8 a block at a time.
/// Every failure is an `input_error`.
class text_stream {
public:
  explicit text_stream(const std::string& path);

  static text_stream of_standard_input();

  const std::string& path() const { return path_; }

  /// Appends the next block to `text`. Returns false at the end, where there is none.
  bool append_to(std::string& text);

private:
  struct converter_closer {
    void operator()(iconv_t converter) const { iconv_close(converter); }
  };

  text_stream(std::string path, open_file file);

  void decode_to(std::string& text);

  std::string path_;
  open_file file_;
  bool at_start_ = true;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, converter_closer> from_utf16_;
  /// Between blocks, the start of a character that the next one completes.
  std::string undecoded_;
};

} // namespace app
