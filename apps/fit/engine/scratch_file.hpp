#pragma once

#include "common/file.hpp"

#include <cstddef>
#include <span>
#include <string>

namespace fit {

/// A file without a name in `TMPDIR` or /var/tmp, which is written once and then read repeatedly.
class scratch_file {
public:
  scratch_file();

  void append(std::span<const std::byte> bytes);

  /// Makes the next `read` start at the beginning.
  void rewind();

  void read(std::span<std::byte> bytes);

private:
  [[noreturn]] void fail(const char* action) const;

  std::string folder_;
  app::open_file file_;
};

} // namespace fit
