#include "files.hpp"

#include "common/input_error.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>

#include <sys/stat.h>
#include <unistd.h>

namespace heat {

namespace {

namespace fs = std::filesystem;

std::string folder_of(const std::string& path) {
  return fs::absolute(path).parent_path().string();
}

/// Where `path` leads, though no file may be there yet.
std::string target_of(fs::path path) {
  constexpr int most_links = 40;
  std::error_code unknown;
  for (int link = 0; link < most_links && fs::is_symlink(path, unknown); ++link)
    path = path.parent_path() / fs::read_symlink(path);
  return path;
}

} // namespace

void require_writable(const std::string& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored))
    throw app::input_error{path, "it is a folder"};
  std::error_code unknown;
  bool is_replaced = !fs::is_other(path, unknown);
  if ((access(path.c_str(), W_OK) != 0 && errno != ENOENT) ||
      (is_replaced && access(folder_of(target_of(path)).c_str(), W_OK) != 0))
    app::throw_write_error(path);
}

void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    throw app::input_error{path, "it is not a regular file, so it cannot be replaced"};
  std::string target = target_of(path);
  // A writer that was killed has left one.
  std::string draft = target + ".part";
  unlink(draft.c_str());
  app::open_file file = app::open_to_write(draft, "wbx");
  try {
    if (struct stat old{}; stat(target.c_str(), &old) == 0)
      fchmod(fileno(file.get()), old.st_mode & ACCESSPERMS);
    write(file.get());
    if (std::ferror(file.get()) != 0 || std::fflush(file.get()) != 0 ||
        fsync(fileno(file.get())) != 0 || std::rename(draft.c_str(), target.c_str()) != 0)
      app::throw_write_error(path);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  // This makes the rename last. Not every file system can, and the old file is still whole if not.
  if (app::open_file folder{std::fopen(folder_of(target).c_str(), "r")})
    fsync(fileno(folder.get()));
}

} // namespace heat
