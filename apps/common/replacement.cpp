#include "common/replacement.hpp"

#include "common/input_error.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

namespace app {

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
    throw input_error{path, "it is a folder"};
  std::error_code unknown;
  bool is_replaced = !fs::is_other(path, unknown);
  if ((access(path.c_str(), W_OK) != 0 && errno != ENOENT) ||
      (is_replaced && access(folder_of(target_of(path)).c_str(), W_OK) != 0))
    throw_write_error(path);
}

draft_file::draft_file(std::string path)
    : path_{std::move(path)}, target_{target_of(path_)}, draft_{path_for(path_)} {
  if (fs::exists(path_) && !fs::is_regular_file(path_))
    throw input_error{path_, "it is not a regular file, so it cannot be replaced"};
  // A writer that was killed has left one.
  unlink(draft_.c_str());
  file_ = open_to_write(draft_, "wbx");
  if (struct stat old{}; stat(target_.c_str(), &old) == 0)
    fchmod(fileno(get()), old.st_mode & ACCESSPERMS);
}

draft_file::~draft_file() {
  if (file_)
    unlink(draft_.c_str());
}

std::string draft_file::path_for(const std::string& path) {
  return target_of(path) + ".part";
}

void draft_file::commit() {
  if (std::ferror(get()) != 0 || std::fflush(get()) != 0 || fsync(fileno(get())) != 0 ||
      std::rename(draft_.c_str(), target_.c_str()) != 0)
    throw_write_error(path_);
  file_.reset();
  // This makes the rename last. Not every file system can, and the old file is still whole if not.
  if (open_file folder{std::fopen(folder_of(target_).c_str(), "r")})
    fsync(fileno(folder.get()));
}

void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write) {
  draft_file draft{path};
  write(draft.get());
  draft.commit();
}

void write_output(const std::string& path, const std::function<void(std::FILE*)>& write) {
  if (std::error_code unknown; !fs::is_other(path, unknown)) {
    replace_file(path, write);
    return;
  }
  open_file file = open_to_write(path);
  write(file.get());
  if (std::ferror(file.get()) != 0 || std::fflush(file.get()) != 0)
    throw_write_error(path);
}

void write_output(const std::string& path, std::string_view text) {
  write_output(path, [&](std::FILE* file) { std::fwrite(text.data(), 1, text.size(), file); });
}

} // namespace app
