#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace command {

/// Passes one stream of one child on to this process's, a line at a time.
class relay {
public:
  /// Says whether a line, without its end, is to be left out.
  using filter = std::function<bool(std::string_view line)>;

  /// If `target` is a terminal, so is what the child gets.
  relay(int target, std::string prefix, filter is_unwanted);
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  ~relay();

  /// The end for the child. `let_go` closes it here.
  int child_end() const { return child_end_; }
  void let_go();

  /// Negative once the stream has ended.
  int source() const { return source_; }

  /// Passes on the whole lines that can be read now. Returns whether it read anything.
  bool pump();

  /// Passes on a line that has no end yet, such as a prompt.
  void flush();

  /// The `errno` of the first write that failed, or 0. Nothing is passed on after that.
  int failure() const { return failure_; }

private:
  void emit(std::string_view text);

  int target_;
  std::string prefix_;
  filter is_unwanted_;
  int source_ = -1;
  int child_end_ = -1;
  std::string pending_;
  bool is_at_line_start_ = true;
  int failure_ = 0;
};

/// Writes all of `text`, and returns 0; or else the `errno` that has stopped it.
int write_all(int target, std::string_view text);

} // namespace command
