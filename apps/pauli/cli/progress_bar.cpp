#include "cli/progress_bar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include <sys/ioctl.h>
#include <unistd.h>

namespace pauli {

namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

// A bar that cannot be drawn is no reason to stop.
void put(int descriptor, std::string_view text) {
  [[maybe_unused]] auto written = write(descriptor, text.data(), text.size());
}

std::size_t columns_of(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

progress_bar::progress_bar(int descriptor, std::size_t gates)
    : descriptor_{descriptor}, gates_{gates}, on_terminal_{isatty(descriptor) == 1} {}

progress_bar::~progress_bar() {
  erase();
}

void progress_bar::erase() {
  if (std::exchange(drawn_, false))
    put(descriptor_, erase_line);
}

void progress_bar::show(std::size_t gates_done, std::int64_t terms, std::string_view subject) {
  constexpr std::size_t width = 30;
  auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || (drawn_ && now - last_drawn_ < std::chrono::milliseconds{100}))
    return;
  std::string filled(width * gates_done / std::max<std::size_t>(gates_, 1), '#');
  std::string line =
      fmt::format("[{:.<{}}] gate {} of {}, {} terms", filled, width, gates_done, gates_, terms);
  if (!subject.empty())
    line.append(" of ").append(subject);
  put(descriptor_, std::string{erase_line} + line.substr(0, columns_of(descriptor_) - 1));
  drawn_ = true;
  last_drawn_ = now;
}

} // namespace pauli
