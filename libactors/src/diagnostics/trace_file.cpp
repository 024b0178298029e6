#include "diagnostics/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <system_error>
#include <thread>

#include <sys/file.h>
#include <sys/resource.h>

namespace actors::detail {

namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t most_bytes_at_once = 64 * page_bytes;
constexpr std::size_t layout_digits = 16;
constexpr std::string_view layout_key = R"("layout":")";

/// A process that is suspended may hold the lock.
constexpr std::chrono::seconds longest_wait_for_lock{5};

[[noreturn]] void throw_file_error(int code = errno) {
  throw std::system_error{code, std::generic_category()};
}

std::size_t whole_pages(std::size_t bytes) {
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

// Going beyond the limit would raise SIGXFSZ.
void require_within_size_limit(std::size_t size) {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
    throw_file_error(EFBIG);
}

void cut_to(const descriptor& file, std::size_t size) {
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0)
    throw_file_error();
}

} // namespace

class trace_file::file_lock {
public:
  explicit file_lock(const trace_file& owner) : file_(owner.is_shared_ ? owner.file_.get() : -1) {
    auto give_up_at = std::chrono::steady_clock::now() + longest_wait_for_lock;
    while (file_ >= 0 && flock(file_, LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK && errno != EINTR)
        throw_file_error();
      if (std::chrono::steady_clock::now() > give_up_at)
        throw_file_error(ETIMEDOUT);
      std::this_thread::sleep_for(std::chrono::microseconds{50});
    }
  }
  file_lock(const file_lock&) = delete;
  file_lock& operator=(const file_lock&) = delete;

  ~file_lock() {
    if (file_ >= 0)
      flock(file_, LOCK_UN);
  }

private:
  int file_;
};

std::string trace_file::opening(std::string_view other_data) {
  return fmt::format(
      R"({{"displayTimeUnit":"ns","otherData":{{"format":"actors-trace","version":1{}}},)"
      R"("traceEvents":[{{"ph":"M","pid":0,"name":"process_name","args":{{"name":"job"}}}})",
      other_data);
}

std::string trace_file::header(const layout& now) const {
  return opening(fmt::format(R"(,"job":"{0:016x}",{1}{2:0{4}x}{3:0{4}x}")", job_, layout_key,
                             now.taken, now.closing_at, layout_digits));
}

trace_file::trace_file(descriptor file, std::uint64_t job, bool is_shared)
    : file_(std::move(file)), job_(job), is_shared_(is_shared) {
  file_lock held{*this};
  if (layout found; read_layout(found))
    return;
  std::size_t length = header({}).size();
  cut_to(file_, 0);
  write(0, header({length, length}).append(closing));
}

/// Returns false if the file is not this job's.
bool trace_file::read_layout(layout& now) const {
  std::string text = header({});
  std::size_t at = text.find(layout_key) + layout_key.size();
  if (pread(file_.get(), text.data(), text.size(), 0) != std::ssize(text))
    return false;
  for (std::size_t* field : {&now.taken, &now.closing_at}) {
    std::from_chars(&text[at], &text[at + layout_digits], *field, 16);
    at += layout_digits;
  }
  return text == header(now);
}

void trace_file::write(std::size_t offset, std::string_view text) const {
  require_within_size_limit(offset + text.size());
  while (!text.empty()) {
    ssize_t length = pwrite(file_.get(), text.data(), text.size(), static_cast<off_t>(offset));
    if (length < 0 && errno != EINTR)
      throw_file_error();
    auto written = static_cast<std::size_t>(std::max<ssize_t>(length, 0));
    text.remove_prefix(written);
    offset += written;
  }
}

std::size_t trace_file::add(std::string_view text) {
  auto place = [&] {
    return next_ % page_bytes + text.size() > page_bytes ? whole_pages(next_) : next_;
  };
  while (place() + text.size() > end_)
    take(text.size());
  std::size_t offset = place();
  write(offset, text);
  next_ = offset + text.size();
  return offset;
}

// A busy process takes more at a time, so that it seldom needs the lock.
void trace_file::take(std::size_t length) {
  file_lock held{*this};
  layout now;
  if (!read_layout(now))
    throw_file_error(ESTALE);
  std::size_t least = whole_pages(now.taken + length + (length > page_bytes ? page_bytes : 0));
  if (least > now.closing_at) {
    try {
      move_closing(now, whole_pages(least + least / 4));
    } catch (const std::system_error&) {
      move_closing(now, least);
    }
  }
  next_ = now.taken;
  end_ = std::min(now.closing_at,
                  least + std::min(taken_here_ / 16, most_bytes_at_once) / page_bytes * page_bytes);
  write(0, header({end_, now.closing_at}));
  taken_here_ += end_ - next_;
}

// Blanks may follow the brackets, so a disk that fills up on the way does no harm.
void trace_file::move_closing(layout& now, std::size_t to) const {
  std::size_t size = to + closing.size();
  require_within_size_limit(size);
  std::string blanks(std::min(most_bytes_at_once, size), ' ');
  std::size_t at = now.closing_at + closing.size();
  cut_to(file_, at);
  write(now.closing_at, closing);
  for (; at < size; at += blanks.size())
    write(at, std::string_view{blanks}.substr(0, size - at));
  write(now.closing_at, std::string_view{blanks}.substr(0, closing.size()));
  write(to, closing);
  now.closing_at = to;
  write(0, header(now));
}

void trace_file::trim() {
  file_lock held{*this};
  layout now;
  if (!read_layout(now))
    return;
  now.closing_at = now.taken;
  require_within_size_limit(now.closing_at + closing.size());
  write(0, header(now));
  write(now.closing_at, closing);
  cut_to(file_, now.closing_at + closing.size());
}

} // namespace actors::detail
