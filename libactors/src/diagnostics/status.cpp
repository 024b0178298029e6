// Both ends of `actors status`.

#include "diagnostics/status.hpp"

#include "actors/report.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

namespace actors::detail {

namespace {

constexpr std::chrono::seconds status_time{2};

int parent_of(int pid) {
  std::string text;
  std::getline(std::ifstream{fmt::format("/proc/{}/stat", pid)}, text);
  std::istringstream fields{text.substr(text.rfind(')') + 1)};
  char state = 0;
  int parent = 0;
  fields >> state >> parent;
  return parent;
}

bool is_or_descends_from(int pid, int ancestor) {
  while (pid > 1 && pid != ancestor)
    pid = parent_of(pid);
  return pid == ancestor;
}

} // namespace

void status_service::open(const cluster& peers, std::function<void()> ask) {
  static std::atomic<std::uint64_t> jobs{0};
  const placement& where = peers.where;
  std::string job = where.spans_processes() ? peers.name : fmt::format("{}-{}", peers.name, ++jobs);
  std::string heading =
      fmt::format("{} {} in {} {}\n", where.size(), where.size() == 1 ? "rank" : "ranks",
                  where.process_count(), where.spans_processes() ? "processes" : "process");
  socket_ = local_service::start(
      fmt::format("status/{}/{:05}/{}", job, where.self(), getpid()),
      [this, heading, ask = std::move(ask)] { return handout{heading + fetch(ask)}; });
}

std::string status_service::fetch(const std::function<void()>& ask) {
  std::unique_lock lock{mutex_};
  text_.reset();
  ask();
  delivered_.wait_for(lock, status_time, [this] { return text_.has_value(); });
  return text_.value_or("  the supervisor of its lowest process does not answer\n");
}

void status_service::deliver(std::string text) {
  std::scoped_lock lock{mutex_};
  text_ = std::move(text);
  delivered_.notify_one();
}

} // namespace actors::detail

std::string actors::job_status(std::optional<int> pid) {
  using namespace detail;
  struct member {
    std::string service;
    int pid;
  };
  std::map<std::string, std::vector<member>> jobs;
  for (const std::string& name : local_service::list("status/")) {
    std::size_t last = name.rfind('/');
    int owner = 0;
    std::istringstream{name.substr(last + 1)} >> owner;
    jobs[name.substr(0, name.rfind('/', last - 1))].push_back({name, owner});
  }
  std::string text;
  for (const auto& [job, members] : jobs) {
    if (pid && std::ranges::none_of(members, [&](const member& each) {
          return is_or_descends_from(each.pid, *pid);
        }))
      continue;
    std::optional<handout> reply;
    for (auto each = members.begin(); !reply && each != members.end(); ++each)
      reply = local_service::ask(each->service, status_time + seconds{1});
    text += fmt::format("job of process {}: {}", members.front().pid,
                        reply ? reply->text : "it does not answer; is it suspended?\n");
  }
  if (text.empty())
    throw error{pid ? fmt::format("process {} is not running a job, and has started none", *pid)
                    : "this user has no job running on this host"};
  return text;
}
