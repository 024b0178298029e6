// Each rank is a thread of the timeline. A blocking call is a slice on it; requests can overlap, so
// each is an asynchronous pair of events.

#include "diagnostics/tracer.hpp"

#include "actors/detail/hash.hpp"
#include "collectives/collective_queue.hpp"
#include "diagnostics/output_file.hpp"
#include "diagnostics/trace_file.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <mutex>
#include <unordered_map>

#include <fcntl.h>

namespace actors::detail {

namespace {

std::string json_string(std::string_view text) {
  return nlohmann::json(printable(text)).dump();
}

double microseconds(std::chrono::duration<double, std::micro> length) {
  return length.count();
}

/// A time of the system clock, on the steady one. Of several readings it takes the one that was
/// disturbed least, so that the processes of a host agree.
clock::time_point on_steady_clock(std::chrono::nanoseconds since_epoch) {
  clock::time_point best;
  clock::duration least = clock::duration::max();
  for (int reading = 0; reading < 8; ++reading) {
    clock::time_point before = clock::now();
    auto elapsed = std::chrono::system_clock::now().time_since_epoch() - since_epoch;
    if (clock::duration taken = clock::now() - before; taken < least) {
      least = taken;
      best = before + taken / 2 - elapsed;
    }
  }
  return best;
}

std::string naming_event(int rank) {
  return fmt::format(
      ",\n"
      R"({{"ph":"M","pid":0,"tid":{0},"name":"thread_name","args":{{"name":"rank {0}"}}}})",
      rank);
}

/// The text of one call's events. The first is a head, which never changes, and a tail.
class call_events {
public:
  /// No tail is longer.
  static constexpr std::size_t tail_bytes = 48;

  call_events(int rank, const pending_call& made, clock::time_point origin)
      : rank_(rank), made_(made), origin_(origin) {}

  std::string head() const {
    call_record record = record_of(made_.made);
    return fmt::format(
        R"({},"args":{{"call":{},"label":{},"communicator":{},"sequence":{},"site":{},"outcome":)",
        common(record, made_.posted_at), json_string(describe(record)), json_string(record.label),
        json_string(made_.queue->info()->name), made_.sequence, json_string(site_of(record)));
  }

  std::string open_tail() const {
    return padded(fmt::format(R"("unfinished"}},"ph":"{}"}})", made_.is_blocking ? 'B' : 'b'));
  }

  std::string tail(clock::time_point now) const {
    const char* outcome = made_.aborted_by ? "verdict" : "complete";
    return padded(made_.is_blocking ? fmt::format(R"("{}"}},"ph":"X","dur":{:.3f}}})", outcome,
                                                  microseconds(now - made_.posted_at))
                                    : fmt::format(R"("{}"}},"ph":"b"}})", outcome));
  }

  /// The second event, which only a request has.
  std::string end(clock::time_point now) const {
    return made_.is_blocking ? "" : common(record_of(made_.made), now) + R"(,"ph":"e"})";
  }

private:
  static std::string padded(std::string text) {
    text.resize(tail_bytes, ' ');
    return text;
  }

  std::string common(const call_record& record, clock::time_point at) const {
    std::string name{call_name(record.what, record.shape)};
    return fmt::format(",\n"
                       R"({{"pid":0,"tid":{},"cat":"actors","name":{},"ts":{:.3f}{})",
                       rank_, json_string(record.label.empty() ? name : name + " " + record.label),
                       microseconds(at - origin_),
                       made_.is_blocking ? ""
                                         : fmt::format(R"(,"id":"{}.{}")", rank_, made_.serial));
  }

  int rank_;
  const pending_call& made_;
  clock::time_point origin_;
};

/// Writes a call as unfinished when it begins, and amends that when it ends.
class file_tracer final : public observer {
public:
  file_tracer(std::string path, const cluster& peers, log_sink log)
      : path_(std::move(path)), log_(std::move(log)),
        origin_(on_steady_clock(std::chrono::nanoseconds{peers.started_at})) {
    descriptor opened{open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
    int cause = opened ? 0 : errno;
    if (cause != 0 && cause != ENOSPC && cause != EDQUOT)
      throw usage_error{complaint({cause, std::generic_category()})};
    attempt([&] {
      if (cause != 0)
        throw std::system_error{cause, std::generic_category()};
      file_.emplace(std::move(opened), hash_text(peers.name + std::to_string(peers.started_at)),
                    peers.where.spans_processes());
      for (int rank : peers.where.ranks_of(peers.where.self()))
        file_->add(naming_event(rank));
    });
  }

  void on_begin(int rank, const pending_call& made) override {
    if (has_failed_)
      return;
    call_events events{rank, made, origin_};
    std::string text = events.head() + events.open_tail();
    attempt([&] {
      std::size_t offset = file_->add(text);
      tails_[&made] = offset + text.size() - call_events::tail_bytes;
    });
  }

  void on_end(int rank, const pending_call& made, clock::time_point now) override {
    call_events events{rank, made, origin_};
    std::string tail = events.tail(now);
    std::string end = has_failed_ ? "" : events.end(now);
    attempt([&] {
      auto begun = tails_.extract(&made);
      if (!begun)
        return;
      file_->write(begun.mapped(), tail);
      if (!end.empty())
        file_->add(end);
    });
  }

  void close() override {
    if (file_)
      attempt([&] { file_->trim(); });
  }

private:
  std::string complaint(const std::error_code& cause) const {
    return fmt::format("cannot write the trace to {}: {}", path_, cause.message());
  }

  template <class Work>
  void attempt(Work work) {
    try {
      std::scoped_lock lock{mutex_};
      work();
    } catch (const std::system_error& failure) {
      if (!has_failed_.exchange(true))
        log_(log_level::warning, complaint(failure.code()) + "; the job goes on without it");
    }
  }

  std::string path_;
  log_sink log_;
  clock::time_point origin_;
  std::atomic<bool> has_failed_{false};
  std::mutex mutex_;
  std::optional<trace_file> file_;
  /// Where the tail of each unfinished call is.
  std::unordered_map<const pending_call*, std::size_t> tails_;
};

/// For a pipe or a device, in which nothing can be amended.
class stream_tracer final : public observer {
public:
  stream_tracer(const std::string& path, const cluster& peers, log_sink log)
      : log_(std::move(log)), origin_(on_steady_clock(std::chrono::nanoseconds{peers.started_at})),
        file_(path, "trace") {
    file_.write(trace_file::opening());
    for (int rank : peers.where.ranks_of(peers.where.self()))
      file_.write(naming_event(rank));
  }

  void on_end(int rank, const pending_call& made, clock::time_point now) override {
    call_events events{rank, made, origin_};
    std::string text = events.head() + events.tail(now) + events.end(now);
    std::scoped_lock lock{mutex_};
    file_.write(text);
  }

  void close() override {
    file_.write(trace_file::closing);
    try {
      file_.close();
    } catch (const error& failure) {
      log_(log_level::warning, failure.what());
    }
  }

private:
  log_sink log_;
  clock::time_point origin_;
  std::mutex mutex_;
  output_file file_;
};

} // namespace

std::shared_ptr<observer> make_tracer(const std::string& path, const cluster& peers, log_sink log) {
  if (std::error_code unknown; !std::filesystem::is_other(path, unknown))
    return std::make_shared<file_tracer>(path, peers, std::move(log));
  if (peers.where.self() == 0)
    return std::make_shared<stream_tracer>(path, peers, std::move(log));
  log(log_level::warning,
      fmt::format("the trace leaves out process {}, because {} is not a regular file",
                  peers.where.self(), path));
  return std::make_shared<observer>();
}

} // namespace actors::detail
