// The second half of a job's start: every process connects to its neighbours, gets its host's
// memory and its network, and waits until process 0 has heard that all have.

#include "cluster/cluster.hpp"

#include "cluster/descriptors.hpp"
#include "cluster/output_flusher.hpp"
#include "cluster/rendezvous.hpp"
#include "device/cores.hpp"
#include "supervision/ring.hpp"
#include "transport/shared/host_segment.hpp"
#include "transport/system_calls.hpp"

#include <fmt/format.h>

#include <numeric>

#include <fcntl.h>

namespace actors::detail {

namespace {

constexpr seconds answer_time{3};

/// What the program is left, if the limit allows, when payloads have reached every peer.
constexpr std::size_t spare_descriptors = 256;

placement placement_of(const std::vector<profile>& all, int self) {
  std::map<std::string, int> hosts;
  std::vector<placement::process> processes;
  processes.reserve(all.size());
  for (const profile& each : all)
    processes.push_back({.ranks = each.ranks,
                         .host = hosts.try_emplace(each.host, processes.size()).first->second});
  return {std::move(processes), self};
}

// Processes that may all run anywhere divide the host's cores. One that its launcher has bound to
// some divides those.
std::vector<core_share> deal_own_cores(const cluster& peers) {
  const placement::process& own = peers.where.own();
  std::vector<int> allowed = allowed_cores();
  if (std::cmp_less(allowed.size(), peers.host_cores))
    return deal_cores(allowed, own.ranks);
  std::vector<core_share> all = deal_cores(allowed, peers.where.ranks_on_this_host());
  return {all.begin() + own.first_place, all.begin() + own.first_place + own.ranks};
}

class assembly {
public:
  assembly(const join_settings& job, const launch_info& ticket, control_factory start_control,
           cluster& peers)
      : job_(job), peers_(peers), where_(peers.where), self_(ticket.process),
        rendezvous_(job, ticket, std::move(start_control), peers), everyone_(rendezvous_.meet()),
        profiles_(everyone_.processes), node_(rendezvous_.node()) {
    peers_.name = everyone_.job_name;
    peers_.where = placement_of(profiles_, self_);
    std::set<int> cores;
    for (const profile& each : profiles_) {
      peers_.endpoints.push_back(
          {each.address.empty() ? rendezvous_.first().host : each.address, each.port});
      if (each.host == profiles_[self_].host) {
        peers_.host_processes.push_back({each.ranks, each.gpus});
        cores.insert(each.cores.begin(), each.cores.end());
      }
    }
    peers_.host_cores = std::max(job_.cores, static_cast<int>(cores.size()));
  }

  void complete() {
    allow_payload_connections();
    offer_memory();
    if (node_.connect(neighbours(), profiles_))
      prepare();
    while (!node_.has_started())
      rendezvous_.step();
    peers_.connections.resize(profiles_.size());
    for (auto [process, connection] : node_.neighbours())
      peers_.connections.at(process) = connection;
    go_ahead start = node_.start().value_or(go_ahead{});
    peers_.network_addresses = std::move(start.network_addresses);
    peers_.started_at = start.started_at;
    if (peers_.network_addresses.empty())
      peers_.fabric.reset();
    watch_all();
  }

private:
  std::string memory_name() const {
    return fmt::format("memory/{}/{}", peers_.name, where_.own().host);
  }
  bool shares_memory() const { return job_.transport == transport_kind::shared; }

  std::vector<int> neighbours() const {
    if (!job_.connects_all)
      return ring{where_}.neighbours_of(self_);
    std::vector<int> others(profiles_.size());
    std::iota(others.begin(), others.end(), 0);
    others.erase(others.begin() + self_);
    return others;
  }

  /// Either end may dial one of the library's, and between hosts one of UCX's too.
  void allow_payload_connections() const {
    std::size_t elsewhere = profiles_.size() - peers_.host_processes.size();
    descriptor_room::make(descriptors_to_join(job_, where_.process_count(), self_) +
                          2 * (profiles_.size() + elsewhere) + spare_descriptors);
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

  void fetch_memory() {
    auto began = std::chrono::steady_clock::now();
    while (shares_memory() && !peers_.memory && memory_problem_.empty()) {
      seconds waited = std::chrono::steady_clock::now() - began;
      if (std::optional<handout> given = local_service::ask(memory_name(), answer_time)) {
        peers_.memory = std::move(given->file);
        memory_problem_ = given->text;
      } else if (waited > std::min(job_.timeout, job_.lost_after)) {
        memory_problem_ = "it cannot get its host's shared memory; are all its processes one "
                          "user's, and is ACTORS_HOST right?";
      } else {
        rendezvous_.step(std::clamp(waited / 2, seconds{0.001}, seconds{0.1}));
      }
    }
  }

  /// Without UCX, payloads take the control connections, unless the job insists on it.
  void start_network(prepared_process& own) {
    try {
      peers_.fabric = start_ucx(profiles_.size() - peers_.host_processes.size());
      own.network_address = peers_.fabric->address();
    } catch (const error& failure) {
      if (job_.ucx == true)
        throw;
      own.network_problem = failure.what();
    }
  }

  // What can fail is done here, where all processes still hear the cause.
  void prepare() {
    fetch_memory();
    prepared_process own{self_};
    try {
      if (!memory_problem_.empty())
        throw error{memory_problem_};
      if (job_.pin)
        peers_.core_shares = deal_own_cores(peers_);
      if (job_.share_buffers && peers_.memory && peers_.host_processes.size() > 1)
        peers_.arenas = host_arenas::open(peers_.memory, where_);
      if (shares_memory() && where_.spans_hosts() && job_.ucx != false)
        start_network(own);
    } catch (const error& failure) {
      node_.report({fault::failed, self_, fmt::format("failed to start: {}", failure.what())});
      return;
    }
    node_.set_prepared(std::move(own));
  }

  void watch_all() {
    const profile& own = profiles_[self_];
    for (int process = 0; process < where_.process_count(); ++process) {
      const profile& theirs = profiles_[process];
      bool is_near = theirs.host == own.host;
      bool is_visible =
          (is_near || job_.launcher() != nullptr) && theirs.pid_namespace == own.pid_namespace;
      if (peers_.connections[process] != 0)
        peers_.control->watch(peers_.connections[process],
                              is_visible ? open_process(theirs.pid) : descriptor{});
    }
    peers_.has_summary = std::ranges::any_of(profiles_, &profile::wants_summary);
  }

  const join_settings& job_;
  cluster& peers_;
  const placement& where_;
  int self_;
  rendezvous rendezvous_;
  const directory& everyone_;
  const std::vector<profile>& profiles_;
  join_node& node_;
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
  reserve_standard_descriptors();
  peers.started_at =
      std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
  if (job.launch && job.launch->launcher)
    start_output_flusher(job.launch->launcher, job.launch->process);
  if (job.launch && job.launch->processes > 1) {
    auto start_control = [&](std::string_view secret) {
      return std::make_unique<control_plane>(start_broker, failure, secret, job.launch->process,
                                             job.launch->processes);
    };
    assembly{job, *job.launch, start_control, peers}.complete();
  } else if (job.pin) {
    peers.core_shares = deal_own_cores(peers);
  }
  return peers;
} catch (...) {
  throw;
}

} // namespace actors::detail
