#include "relay.hpp"

#include "children.hpp"

#include <array>
#include <cerrno>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <unistd.h>

namespace command {

relay::relay(int target, std::string prefix, filter is_unwanted)
    : target_(target), prefix_(std::move(prefix)), is_unwanted_(std::move(is_unwanted)) {
  termios raw{};
  cfmakeraw(&raw);
  winsize size{};
  if (ioctl(target, TIOCGWINSZ, &size) != 0 ||
      openpty(&source_, &child_end_, nullptr, &raw, &size) != 0) {
    std::array<int, 2> ends{};
    checked(pipe(ends.data()), "make a pipe");
    source_ = ends[0];
    child_end_ = ends[1];
  }
  fcntl(source_, F_SETFD, FD_CLOEXEC);
  fcntl(child_end_, F_SETFD, FD_CLOEXEC);
  fcntl(source_, F_SETFL, O_NONBLOCK);
}

relay::~relay() {
  let_go();
  if (source_ >= 0)
    close(source_);
}

void relay::let_go() {
  if (child_end_ >= 0)
    close(std::exchange(child_end_, -1));
}

bool relay::pump() {
  std::array<char, 65536> block{};
  ssize_t length = source_ >= 0 ? read(source_, block.data(), block.size()) : 0;
  if (length <= 0) {
    if (source_ >= 0 && (length == 0 || errno != EAGAIN))
      close(std::exchange(source_, -1));
    return false;
  }
  pending_.append(block.data(), static_cast<std::size_t>(length));
  std::string_view rest = pending_;
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;
       rest.remove_prefix(end + 1))
    if (!is_at_line_start_ || !is_unwanted_ || !is_unwanted_(rest.substr(0, end)))
      emit(rest.substr(0, end + 1));
  pending_.erase(0, pending_.size() - rest.size());
  if (pending_.size() >= block.size() || pending_.find('\r') != std::string::npos)
    flush();
  return true;
}

void relay::flush() {
  if (!pending_.empty())
    emit(std::exchange(pending_, {}));
}

void relay::emit(std::string_view text) {
  if (failure_ == 0)
    failure_ = write_all(target_, std::string{is_at_line_start_ ? prefix_ : ""}.append(text));
  // The child then finds that its reader has gone, as it would without a launcher.
  if (failure_ == EPIPE && source_ >= 0)
    close(std::exchange(source_, -1));
  is_at_line_start_ = text.ends_with('\n');
}

int write_all(int target, std::string_view text) {
  while (!text.empty()) {
    ssize_t length = write(target, text.data(), text.size());
    pollfd room{target, POLLOUT, 0};
    if (length < 0 && (errno != EAGAIN || poll(&room, 1, -1) < 0) && errno != EINTR)
      return errno;
    text.remove_prefix(length > 0 ? static_cast<std::size_t>(length) : 0);
  }
  return 0;
}

} // namespace command
