#include "common/file.hpp"

#include "common/input_error.hpp"

#include <sys/stat.h>

namespace app {

void throw_read_error(const std::string& path) {
  throw input_error{path, "cannot read it: " + std::generic_category().message(errno)};
}

void throw_write_error(const std::string& path) {
  throw_system_error(path + ": cannot write it");
}

open_file open_to_read(const std::string& path) {
  open_file file{std::fopen(path.c_str(), "rb")};
  if (!file)
    throw_read_error(path);
  // A folder opens, and the reader of a format would then blame its content.
  if (struct stat facts{}; fstat(fileno(file.get()), &facts) == 0 && S_ISDIR(facts.st_mode)) {
    errno = EISDIR;
    throw_read_error(path);
  }
  return file;
}

open_file open_to_write(const std::string& path, const char* mode) {
  open_file file{std::fopen(path.c_str(), mode)};
  if (!file)
    throw_write_error(path);
  return file;
}

} // namespace app
