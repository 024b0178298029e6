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

} // namespace app
