#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace support {

/// What a program left behind when it ended.
struct program_result {
  /// The exit status, or 128 plus the signal.
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs `arguments[0]` to its end, with `environment` ("NAME=value") added to this process's.
program_result run_program(const std::vector<std::string>& arguments,
                           const std::vector<std::string>& environment = {});

/// The path of one of the project's own programs in the build tree.
std::string program_path(const std::string& name);

/// Says that the running test case cannot do all its work here, and why. It then counts as skipped,
/// unless it fails. This returns, and the caller leaves out what cannot run. Call it on the case's
/// own thread.
void skip(const std::string& reason);

/// The checks that have failed in this process.
int failed_checks();

std::string read_file(const std::filesystem::path& path);

/// A fresh folder that is removed with its owner.
class scratch_folder {
public:
  scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

  /// The path of `name` in this folder.
  std::string path(const std::string& name) const { return (root_ / name).string(); }

  /// Creates `name` and returns its path.
  std::string write(const std::string& name, const std::string& content) const;

private:
  std::filesystem::path root_;
};

} // namespace support
