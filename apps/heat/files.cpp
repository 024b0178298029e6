#include "files.hpp"

#include "common/input_error.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>

#include <unistd.h>

namespace heat {

namespace {

namespace fs = std::filesystem;

std::string folder_of(const std::string& path) {
  return fs::absolute(path).parent_path().string();
}

} // namespace

void require_writable(const std::string& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored))
    throw app::input_error{path, "it is a folder"};
  if (access(path.c_str(), W_OK) != 0 &&
      (errno != ENOENT || access(folder_of(path).c_str(), W_OK) != 0))
    app::throw_write_error(path);
}

void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    throw app::input_error{path, "it is not a regular file, so it cannot be replaced"};
  // A writer that was killed has left one.
  std::string draft = path + ".part";
  unlink(draft.c_str());
  app::open_file file = app::open_to_write(draft, "wbx");
  write(file.get());
  if (std::ferror(file.get()) != 0 || std::fflush(file.get()) != 0 ||
      fsync(fileno(file.get())) != 0 || std::rename(draft.c_str(), path.c_str()) != 0) {
    int cause = errno;
    unlink(draft.c_str());
    errno = cause;
    app::throw_write_error(path);
  }
  // This makes the rename last. Not every file system can, and the old file is still whole if not.
  if (app::open_file folder{std::fopen(folder_of(path).c_str(), "r")})
    fsync(fileno(folder.get()));
}

} // namespace heat
