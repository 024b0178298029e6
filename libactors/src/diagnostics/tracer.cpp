#include "diagnostics/tracer.hpp"

#include "collectives/collective_queue.hpp"
#include "diagnostics/output_file.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <mutex>

namespace actors::detail {

namespace {

std::string json_string(std::string_view text) {
  return nlohmann::json(printable(text)).dump();
}

/// Process 0 writes the file that was asked for, and process 3 one such as `trace.3.json`.
std::string path_for(const std::filesystem::path& asked, const placement& where) {
  std::string extension = fmt::format(".{}{}", where.self(), asked.extension().string());
  return where.self() == 0 ? asked : std::filesystem::path{asked}.replace_extension(extension);
}

/// Each rank is a thread of the timeline. A blocking call is a slice on it; requests can overlap,
/// so each is an asynchronous pair of events.
class tracer final : public observer {
public:
  tracer(const std::string& path, const placement& where, log_sink log)
      : log_(std::move(log)), file_(path_for(path, where), "trace"),
        first_rank_(where.own().first_rank), buffers_(where.own().ranks) {
    file_.write(R"({"displayTimeUnit":"ns","otherData":{"format":"actors-trace","version":1},)"
                R"("traceEvents":[{"ph":"M","pid":0,"name":"process_name","args":{"name":"job"}})");
    for (int rank = 0; rank < where.own().ranks; ++rank)
      buffers_[rank] = fmt::format(
          ",\n"
          R"({{"ph":"M","pid":0,"tid":{0},"name":"thread_name","args":{{"name":"rank {0}"}}}})",
          first_rank_ + rank);
  }

  void on_end(int rank, const pending_call& made, clock::time_point now) override {
    call_record record = record_of(made.made);
    std::string name{call_name(record.what, record.shape)};
    std::string common =
        fmt::format(R"("pid":0,"tid":{},"cat":"actors","name":{})", rank,
                    json_string(record.label.empty() ? name : name + " " + record.label));
    std::string args = fmt::format(
        R"("args":{{"call":{},"label":{},"communicator":{},"sequence":{},"site":{},"outcome":"{}"}})",
        json_string(describe(record)), json_string(record.label),
        json_string(made.queue->info()->name), made.sequence, json_string(site_of(record)),
        made.aborted_by ? "verdict" : "complete");

    std::string& buffer = buffers_[rank - first_rank_];
    double begin = microseconds(made.posted_at - start_);
    if (made.is_blocking)
      buffer += fmt::format(",\n"
                            R"({{"ph":"X",{},"ts":{:.3f},"dur":{:.3f},{}}})",
                            common, begin, microseconds(now - made.posted_at), args);
    else
      buffer += fmt::format(",\n"
                            R"({{"ph":"b",{0},"id":"{1}.{2}","ts":{3:.3f},{4}}})"
                            ",\n"
                            R"({{"ph":"e",{0},"id":"{1}.{2}","ts":{5:.3f}}})",
                            common, rank, made.serial, begin, args, microseconds(now - start_));
    if (buffer.size() >= flush_size)
      flush(buffer);
  }

  void close() override {
    for (std::string& buffer : buffers_)
      flush(buffer);
    file_.write("]}\n");
    try {
      file_.close();
    } catch (const error& failure) {
      log_(log_level::warning, failure.what());
    }
  }

private:
  static constexpr std::size_t flush_size = 16384;

  static double microseconds(std::chrono::duration<double, std::micro> length) {
    return length.count();
  }

  void flush(std::string& buffer) {
    std::scoped_lock lock{mutex_};
    file_.write(buffer);
    buffer.clear();
  }

  log_sink log_;
  clock::time_point start_ = clock::now();
  std::mutex mutex_;
  output_file file_;
  int first_rank_;
  std::vector<std::string> buffers_;
};

} // namespace

std::shared_ptr<observer> make_tracer(const std::string& path, const placement& where,
                                      log_sink log) {
  return std::make_shared<tracer>(path, where, std::move(log));
}

} // namespace actors::detail
