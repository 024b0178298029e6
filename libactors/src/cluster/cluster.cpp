// The second half of a job's start: every process connects to every other, gets its host's memory
// and its network, and waits until process 0 has heard that all have.

#include "cluster/cluster.hpp"

#include "cluster/output_flusher.hpp"
#include "cluster/rendezvous.hpp"
#include "transport/shared/host_segment.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace actors::detail {

namespace {

constexpr seconds connect_time{3};

placement placement_of(const std::vector<profile>& all, int self) {
  std::map<std::string, int> hosts;
  std::vector<placement::process> processes;
  processes.reserve(all.size());
  for (const profile& each : all)
    processes.push_back({.ranks = each.ranks,
                         .host = hosts.try_emplace(each.host, processes.size()).first->second});
  return {std::move(processes), self};
}

/// A process has a connection to every other, may have one through UCX too, and watches some.
void allow_descriptors_for(int processes) {
  rlimit files{};
  rlim_t wanted = 4 * static_cast<rlim_t>(processes) + 512;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < wanted) {
    files.rlim_cur = std::min(wanted, files.rlim_max);
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

class assembly {
public:
  assembly(const join_settings& job, const launch_info& ticket, control_factory start_control,
           cluster& peers)
      : job_(job), ticket_(ticket), peers_(peers), where_(peers.where), self_(ticket.process),
        rendezvous_(job, ticket, std::move(start_control), peers), profiles_(rendezvous_.make()) {
    peers_.where = placement_of(profiles_, self_);
    for (const profile& each : profiles_) {
      peers_.endpoints.push_back(
          {each.address.empty() ? rendezvous_.first().host : each.address, each.port});
      if (each.host == profiles_[self_].host)
        peers_.host_processes.push_back({each.ranks, each.gpus});
    }
  }

  void complete() {
    offer_memory();
    std::optional<denial> trouble = call_lower_processes();
    for (connection_event& each : std::exchange(peers_.early_events, {}))
      take(std::move(each));
    readiness own = trouble ? readiness{trouble} : prepare();
    if (!own.trouble)
      await([&] { return std::ranges::count(peers_.connections, 0) == 1; });
    if (self_ == 0) {
      take_readiness(0, std::move(own));
      await([&] { return readiness_.size() == profiles_.size(); });
      start_all();
    } else {
      peers_.control->send(peers_.connections[0], std::move(own));
      await([&] { return has_started_; });
    }
    if (peers_.network_addresses.empty())
      peers_.fabric.reset();
    watch_all();
  }

private:
  std::string memory_name() const {
    return fmt::format("memory/{}/{}", peers_.name, where_.own().host);
  }
  bool shares_memory() const { return job_.transport == transport_kind::shared; }

  denial blame(fault kind, int process, std::string_view predicate) const {
    return blame_ranks(kind, where_.ranks_of(process), predicate);
  }

  void offer_memory() {
    if (!shares_memory() || where_.own().host != self_)
      return;
    try {
      peers_.memory = host_segment::create(where_);
    } catch (const error& failure) {
      memory_problem_ = failure.what();
    }
    memory_service_ = local_service::start(memory_name(), [this] {
      return handout{memory_problem_, descriptor{fcntl(peers_.memory.get(), F_DUPFD_CLOEXEC, 0)}};
    });
  }

  std::optional<denial> call_lower_processes() {
    for (int process = 1; process < self_; ++process) {
      const endpoint& at = peers_.endpoints[process];
      dialled call = dial(at, connect_time);
      if (!call.socket)
        return blame(fault::lost, process,
                     fmt::format("cannot be reached by process {} at {}: {}; if it is running, set "
                                 "ACTORS_ADVERTISE there to an address that the others can reach",
                                 self_, at.text(), call.problem));
      peers_.connections[process] = peers_.control->call(std::move(call.socket));
      peers_.control->send(peers_.connections[process], greeting{self_});
    }
    return std::nullopt;
  }

  readiness prepare() {
    auto give_up_at =
        std::chrono::steady_clock::now() + std::min<seconds>(job_.timeout, job_.lost_after);
    while (shares_memory() && !peers_.memory && memory_problem_.empty()) {
      ticket_.check();
      if (std::optional<handout> given = local_service::ask(memory_name(), connect_time)) {
        peers_.memory = std::move(given->file);
        memory_problem_ = given->text;
      } else if (std::chrono::steady_clock::now() > give_up_at) {
        memory_problem_ = "it cannot get its host's shared memory; are all its processes one "
                          "user's, and is ACTORS_HOST right?";
      } else if (std::optional<connection_event> event = peers_.control->next(seconds{0.001})) {
        take(std::move(*event));
      }
    }
    if (!memory_problem_.empty())
      return {blame(fault::failed, self_, "failed to start: " + memory_problem_)};
    if (!shares_memory() || !where_.spans_hosts() || job_.ucx == false)
      return {};
    try {
      peers_.fabric = start_ucx();
      return {.network_address = peers_.fabric->address()};
    } catch (const error& failure) {
      if (job_.ucx == true)
        return {blame(fault::failed, self_, std::string{"failed to start: "} + failure.what())};
      return {.network_problem = failure.what()};
    }
  }

  template <class Condition>
  void await(Condition is_met) {
    auto late = [&] {
      std::size_t slow = self_ == 0 ? 1 : 0;
      while (readiness_.contains(slow))
        ++slow;
      return blame(fault::timeout, static_cast<int>(slow),
                   "did not finish joining the job in time");
    };
    while (!is_met())
      if (std::optional<connection_event> event = rendezvous_.await(late))
        take(std::move(*event));
  }

  void take(connection_event event) {
    auto from = static_cast<std::size_t>(std::ranges::find(peers_.connections, event.from) -
                                         peers_.connections.begin());
    bool is_peer = from < peers_.connections.size();
    auto* message = std::get_if<control_message>(&event.what);
    if (std::holds_alternative<disconnect>(event.what) && is_peer && (self_ == 0 || from == 0))
      rendezvous_.refuse(blame(fault::lost, static_cast<int>(from),
                               rendezvous_.loss_text(static_cast<int>(from))));
    if (const auto* hello = std::get_if<greeting>(message); hello != nullptr && !is_peer) {
      peers_.connections.at(hello->process) = event.from;
    } else if (auto* ready = std::get_if<readiness>(message); ready != nullptr && is_peer) {
      take_readiness(from, std::move(*ready));
    } else if (const auto* refused = std::get_if<denial>(message);
               refused != nullptr && from == 0) {
      rendezvous_.refuse(*refused);
    } else if (auto* go = std::get_if<go_ahead>(message); go != nullptr && from == 0) {
      peers_.network_addresses = std::move(go->network_addresses);
      peers_.started_at = go->started_at;
      has_started_ = true;
    } else {
      peers_.early_events.push_back(std::move(event));
    }
  }

  void take_readiness(std::size_t process, readiness ready) {
    if (ready.trouble)
      rendezvous_.refuse(*ready.trouble);
    readiness_[process] = std::move(ready);
  }

  void start_all() {
    std::vector<std::string>& addresses = peers_.network_addresses;
    std::string problem;
    for (const auto& [process, each] : readiness_) {
      addresses.push_back(each.network_address);
      problem = problem.empty() ? each.network_problem : problem;
    }
    if (std::ranges::count(addresses, "") != 0)
      addresses.clear();
    if (!problem.empty())
      job_.log(log_level::warning, "payloads go between hosts on the control connections, which is "
                                   "slow, because " +
                                       problem);
    for (std::size_t process = 1; process < peers_.connections.size(); ++process)
      peers_.control->send(peers_.connections[process], go_ahead{addresses, peers_.started_at});
  }

  void watch_all() {
    std::set<int> cores;
    const profile& own = profiles_[self_];
    for (int process = 0; process < where_.process_count(); ++process) {
      const profile& theirs = profiles_[process];
      bool is_near = theirs.host == own.host;
      if (is_near)
        cores.insert(theirs.cores.begin(), theirs.cores.end());
      bool is_visible =
          (is_near || job_.launcher() != nullptr) && theirs.pid_namespace == own.pid_namespace;
      if (process != self_)
        peers_.control->watch(
            peers_.connections[process],
            descriptor{is_visible ? static_cast<int>(syscall(SYS_pidfd_open, theirs.pid, 0)) : -1});
    }
    peers_.host_cores = std::max(job_.cores, static_cast<int>(cores.size()));
    peers_.has_summary = std::ranges::any_of(profiles_, &profile::wants_summary);
  }

  const join_settings& job_;
  const launch_info& ticket_;
  cluster& peers_;
  const placement& where_;
  int self_;
  rendezvous rendezvous_;
  std::vector<profile> profiles_;
  /// By process.
  std::map<std::size_t, readiness> readiness_;
  bool has_started_ = false;
  std::string memory_problem_;
  std::unique_ptr<local_service> memory_service_;
};

} // namespace

// An exception that nobody catches does not unwind, and the peers would never be sent their denial.
cluster assemble(const join_settings& job, broker_factory start_broker,
                 internal_failure& failure) try {
  cluster peers{.where = placement{job.ranks},
                .host_cores = job.cores,
                .has_summary = job.summary,
                .name = std::to_string(getpid())};
  peers.started_at =
      std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
  if (job.launch && job.launch->launcher)
    start_output_flusher(job.launch->launcher, job.launch->process);
  if (job.launch && job.launch->processes > 1) {
    allow_descriptors_for(job.launch->processes);
    auto start_control = [&](std::string_view secret) {
      return std::make_unique<control_plane>(start_broker, failure, secret, job.launch->process,
                                             job.launch->processes);
    };
    assembly{job, *job.launch, start_control, peers}.complete();
  }
  return peers;
} catch (...) {
  throw;
}

} // namespace actors::detail
