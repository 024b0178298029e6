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

void refuse_folder(const std::string& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored))
    throw app::input_error{path, "it is a folder"};
}

app::open_file open_as(const std::string& path, const char* mode, const char* problem) {
  app::open_file file{std::fopen(path.c_str(), mode)};
  if (!file)
    app::throw_system_error(path + ": " + problem);
  return file;
}

} // namespace

app::open_file open_to_read(const std::string& path) {
  refuse_folder(path);
  return open_as(path, "rb", "cannot read it");
}

app::open_file open_to_write(const std::string& path) {
  return open_as(path, "wb", "cannot write it");
}

void require_writable(const std::string& path) {
  refuse_folder(path);
  if (access(path.c_str(), W_OK) != 0 &&
      (errno != ENOENT || access(folder_of(path).c_str(), W_OK) != 0))
    app::throw_system_error(path + ": cannot write it");
}

void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    throw app::input_error{path, "it is not a regular file, so it cannot be replaced"};
  // A writer that was killed has left one.
  std::string draft = path + ".part";
  unlink(draft.c_str());
  app::open_file file = open_as(draft, "wbx", "cannot write it");
  write(file.get());
  if (std::ferror(file.get()) != 0 || std::fflush(file.get()) != 0 ||
      fsync(fileno(file.get())) != 0 || std::rename(draft.c_str(), path.c_str()) != 0) {
    int cause = errno;
    unlink(draft.c_str());
    errno = cause;
    app::throw_system_error(path + ": cannot write it");
  }
  // This makes the rename last. Not every file system can, and the old file is still whole if not.
  if (app::open_file folder{std::fopen(folder_of(path).c_str(), "r")})
    fsync(fileno(folder.get()));
}

} // namespace heat
