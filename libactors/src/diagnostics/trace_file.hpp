#pragma once

#include "transport/descriptor.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace actors::detail {

/// One process's access to the file that holds a job's trace. The file is valid JSON between any
/// two writes, so it needs nobody to close it.
///
/// It consists of a header, blank space, and the closing brackets. A process takes whole pages of
/// that space under a lock on the file, and writes events over the blanks without it. No write
/// crosses a page unless it is longer than one, so a kill cannot tear it. The header says how much
/// is taken, and where the brackets are. Only while they are moved, to make a quarter more room,
/// is the file without them, and the next process to move them mends that.
///
/// It is for one thread at a time. Everything throws `std::system_error`.
class trace_file {
public:
  /// The text of a trace up to its first event, with `other_data` as further keys of that object.
  static std::string opening(std::string_view other_data = {});
  static constexpr std::string_view closing = "\n]}\n";

  /// Starts `file` anew, unless another process of `job` has. One that `is_shared` must take locks.
  trace_file(descriptor file, std::uint64_t job, bool is_shared);

  /// Writes `text` and returns its offset.
  std::size_t add(std::string_view text);

  /// Writes over a part of what was added.
  void write(std::size_t offset, std::string_view text) const;

  /// Gives back the space that no process has taken.
  void trim();

private:
  struct layout {
    std::size_t taken = 0;
    std::size_t closing_at = 0;
  };

  class file_lock;

  std::string header(const layout& now) const;
  bool read_layout(layout& now) const;
  void take(std::size_t length);
  void move_closing(layout& now, std::size_t to) const;

  descriptor file_;
  std::uint64_t job_;
  bool is_shared_;
  /// The part of its own pages that it has not used.
  std::size_t next_ = 0;
  std::size_t end_ = 0;
  std::size_t taken_here_ = 0;
};

} // namespace actors::detail
