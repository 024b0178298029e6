#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pauli {

/// One line on a terminal, erased at the end. Anywhere but on a terminal it writes nothing.
class progress_bar {
public:
  progress_bar(int descriptor, std::size_t gates);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  /// Redraws the line, at most ten times a second.
  void show(std::size_t gates_done, std::int64_t terms, std::string_view subject = {});

  /// Makes room for other output, until the next `show`.
  void erase();

private:
  int descriptor_;
  std::size_t gates_;
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point last_drawn_;
};

} // namespace pauli
