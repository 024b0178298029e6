#include "common/joint_file.hpp"

#include "common/program.hpp"

#include <utility>

#include <unistd.h>

namespace app {

joint_file::joint_file(actors::communicator ranks, std::string path)
    : ranks_{std::move(ranks)}, path_{std::move(path)} {
  auto create = [&] {
    require_writable(path_);
    draft_.emplace(path_);
  };
  on_first_rank(ranks_, create, "creating a file");
  auto join = [&] {
    file_.reset(std::fopen(draft_file::path_for(path_).c_str(), "r+b"));
    if (!file_)
      throw_system_error(path_ + ": cannot write it in the folder that rank 0 sees");
  };
  require_success(ranks_, join, "opening a file");
}

void joint_file::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    ssize_t written =
        pwrite(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR)
      continue;
    if (written < 0)
      throw_write_error(path_);
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void joint_file::commit() {
  auto flush = [&] {
    if (fsync(fileno(file_.get())) != 0)
      throw_write_error(path_);
    file_.reset();
  };
  require_success(ranks_, flush, "flushing a file");
  auto rename = [&] {
    if (draft_)
      draft_->commit();
  };
  on_first_rank(ranks_, rename, "replacing a file");
}

} // namespace app
