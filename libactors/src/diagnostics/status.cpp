// Both ends of `actors status`.

#include "diagnostics/status.hpp"

#include "actors/report.hpp"
#include "protocol/report.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include <sys/mman.h>

namespace actors::detail {

namespace {

/// What an answer may take for each step of its way from the leader.
constexpr std::chrono::seconds relay_time{1};

std::string_view topic_of(bool with_stacks) {
  return with_stacks ? "stacks" : "status";
}

int parent_of(int pid) {
  std::string text;
  std::getline(std::ifstream{fmt::format("/proc/{}/stat", pid)}, text);
  std::istringstream fields{text.substr(text.rfind(')') + 1)};
  char state = 0;
  int parent = 0;
  fields >> state >> parent;
  return parent;
}

/// The stacks of a large job do not fit in a message, so the text also goes as a file in memory.
handout handout_of(std::string text) {
  descriptor file{memfd_create("actors-status", MFD_CLOEXEC)};
  bool is_written = file && write(file.get(), text.data(), text.size()) == std::ssize(text);
  return {std::move(text), is_written ? std::move(file) : descriptor{}};
}

std::string text_of(const handout& reply) {
  std::ostringstream whole;
  if (reply.file)
    whole << std::ifstream{fmt::format("/proc/self/fd/{}", reply.file.get())}.rdbuf();
  return whole.view().empty() ? reply.text : whole.str();
}

bool is_or_descends_from(int pid, int ancestor) {
  while (pid > 1 && pid != ancestor)
    pid = parent_of(pid);
  return pid == ancestor;
}

} // namespace

void status_service::open(const cluster& peers, const std::function<void(bool)>& ask) {
  static std::atomic<std::uint64_t> jobs{0};
  const placement& where = peers.where;
  std::string job = where.spans_processes() ? peers.name : fmt::format("{}-{}", peers.name, ++jobs);
  std::string heading =
      fmt::format("{} {} in {} {}\n", where.size(), where.size() == 1 ? "rank" : "ranks",
                  where.process_count(), where.spans_processes() ? "processes" : "process");
  auto start = [&](bool with_stacks) {
    std::string_view topic = topic_of(with_stacks);
    return local_service::start(fmt::format("{}/{}/{:05}/{}", topic, job, where.self(), getpid()),
                                [this, heading, ask, with_stacks] {
                                  std::string text = heading + fetch(ask, with_stacks);
                                  return with_stacks ? handout_of(std::move(text))
                                                     : handout{std::move(text)};
                                });
  };
  socket_ = start(false);
  stacks_socket_ = start(true);
}

std::string status_service::fetch(const std::function<void(bool)>& ask, bool with_stacks) {
  std::unique_lock lock{mutex_};
  std::optional<std::string>& text = texts_[with_stacks ? 1 : 0];
  text.reset();
  ask(with_stacks);
  delivered_.wait_for(lock, status_time(with_stacks) + relay_time,
                      [&] { return text.has_value(); });
  return text.value_or("  the supervisor of its lowest process does not answer\n");
}

void status_service::deliver(std::string text, bool with_stacks) {
  std::scoped_lock lock{mutex_};
  texts_[with_stacks ? 1 : 0] = std::move(text);
  delivered_.notify_all();
}

namespace {

std::string ask_jobs(bool with_stacks, std::optional<int> pid) {
  struct member {
    std::string service;
    int pid;
  };
  std::map<std::string, std::vector<member>> jobs;
  for (const std::string& name : local_service::list(fmt::format("{}/", topic_of(with_stacks)))) {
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
      reply = local_service::ask(each->service, status_time(with_stacks) + 2 * relay_time);
    text += fmt::format("job of process {}: {}", members.front().pid,
                        reply ? text_of(*reply) : "it does not answer; is it suspended?\n");
  }
  if (text.empty())
    throw error{pid ? fmt::format("process {} is not running a job, and has started none", *pid)
                    : "this user has no job running on this host"};
  return text;
}

} // namespace

} // namespace actors::detail

std::string actors::job_status(std::optional<int> pid) {
  return detail::ask_jobs(/*with_stacks=*/false, pid);
}

std::string actors::job_stacks(std::optional<int> pid) {
  return detail::ask_jobs(/*with_stacks=*/true, pid);
}
