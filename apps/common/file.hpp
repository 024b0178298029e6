#pragma once

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>

namespace app {

struct file_closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using open_file = std::unique_ptr<std::FILE, file_closer>;

/// Throws `what`, followed by the cause that is in `errno`.
[[noreturn]] inline void throw_system_error(const std::string& what) {
  throw std::system_error{errno, std::generic_category(), what};
}

/// Throws an `input_error` that names `path` and the cause that is in `errno`.
[[noreturn]] void throw_read_error(const std::string& path);

/// Throws a `std::system_error` that names `path` and the cause that is in `errno`.
[[noreturn]] void throw_write_error(const std::string& path);

/// Opens a file or a pipe. Throws as `throw_read_error` does, also for a folder.
open_file open_to_read(const std::string& path);

/// Opens `path` in one of `fopen`'s modes for writing. Throws as `throw_write_error` does.
open_file open_to_write(const std::string& path, const char* mode = "wb");

} // namespace app
