#pragma once

#include "common/replacement.hpp"

#include <actors/communicator.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace app {

/// A `draft_file` of which each rank writes its own parts. All ranks must see the same folder.
class joint_file {
public:
  /// This and `commit` are collective, and throw a `job_error` on all ranks if any fails.
  joint_file(actors::communicator ranks, std::string path);

  /// Throws on this rank alone.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;

  /// Replaces the file once the parts of all ranks are on the disk.
  void commit();

private:
  actors::communicator ranks_;
  std::string path_;
  /// On rank 0.
  std::optional<draft_file> draft_;
  open_file file_;
};

} // namespace app
