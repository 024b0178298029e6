#pragma once

// Each of these throws an error that names the path and the cause.

#include "common/file.hpp"

#include <functional>
#include <string>
#include <string_view>

namespace app {

/// Throws if `path` plainly could not be written, so that a run fails before its work, not after.
void require_writable(const std::string& path);

/// The new contents of a file, which are kept in `path`.part until they are whole. So whenever the
/// process or the machine stops, `path` is the old file or the new. A symbolic link is followed.
class draft_file {
public:
  explicit draft_file(std::string path);
  draft_file(const draft_file&) = delete;
  draft_file& operator=(const draft_file&) = delete;

  /// Removes the draft, unless it was committed.
  ~draft_file();

  /// Where the draft of `path` is.
  static std::string path_for(const std::string& path);

  std::FILE* get() const { return file_.get(); }

  /// Renames the draft once it is on the disk.
  void commit();

private:
  std::string path_;
  std::string target_;
  std::string draft_;
  open_file file_;
};

/// Has `write` fill a `draft_file`, and commits that.
void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write);

/// The same, but a pipe or a device is written directly.
void write_output(const std::string& path, const std::function<void(std::FILE*)>& write);
void write_output(const std::string& path, std::string_view text);

} // namespace app
