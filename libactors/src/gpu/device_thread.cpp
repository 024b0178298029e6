// The one thread that makes all of a rank's NCCL calls. NCCL's groups and CUDA's current device
// belong to a thread, and some of their calls block, so none of this could run on a CAF worker.
//
// All device work of a job is in one order, so
// communicators with the same members share one NCCL communicator, a `comm`, which lasts
// until the job ends: destroying one can wait for peers' kernels that wait for this rank.

#include "gpu/launch.hpp"
#include "gpu/nccl_work_queue.hpp"
#include "protocol/text.hpp"

#include <fmt/core.h>

#include <cstring>
#include <future>
#include <thread>

namespace actors::detail {

namespace {

using seconds = device_limits::seconds;

/// How long a peer's own verdict may take to arrive after NCCL has noticed the trouble.
constexpr seconds remote_grace{2};

/// Runs `work` on a thread of its own, which is left behind if it takes longer than `limit`.
/// Returns whether the work is done.
template <class Work>
bool run_within(seconds limit, Work work) {
  std::packaged_task<void()> task{std::move(work)};
  std::future<void> result = task.get_future();
  std::thread helper;
  try {
    helper = std::thread{std::move(task)};
  } catch (const std::system_error&) {
    return false;
  }
  bool has_ended = result.wait_for(limit) == std::future_status::ready;
  if (has_ended)
    helper.join();
  else
    helper.detach();
  return has_ended;
}

class device_worker final : launch_site {
public:
  explicit device_worker(nccl_work_queue& work) : work_(work), limits_(work.limits()) {}

  void run() {
    try {
      start();
      serve();
      if (!work_.has_lost_peers())
        end_cleanly();
    } catch (const work_stopped&) { // NOLINT(bugprone-empty-catch)
    } catch (const nccl_error& failure) {
      if (failure.code() != ncclRemoteError || !work_.await_stop(remote_grace))
        fail(failure);
    } catch (const std::exception& failure) {
      fail(failure);
    }
    abort_comms();
    work_.abandon_all();
  }

private:
  void start() {
    gpu_ = work_.device().take_gpu();
    // NCCL leaves a group open on this thread if it is the first to find the device unusable.
    make_current(gpu_->info().index);
    stream_ = gpu_->make_stream(gpu::priority::high);
    nccl_ = nccl_api::load();
  }

  void serve() {
    for (poll_pace pace; !work_.is_closed();) {
      bool has_moved = reap();
      if (std::shared_ptr<nccl_op> job = work_.next_waiting()) {
        doing_ = job->name;
        launch(*job, nccl_, work_.device(), stream_, *this);
        work_.mark_launched({gpu_, stream_});
        doing_.clear();
        has_moved = true;
      }
      if (has_moved)
        pace = {};
      else
        work_.rest(pace, true);
    }
  }

  /// Retires the jobs that have finished, and watches the oldest that has not.
  bool reap() {
    bool has_moved = false;
    while (std::shared_ptr<nccl_op> job = work_.oldest_launched()) {
      bool has_passed = job->done.has_passed();
      for (const auto& [members, comm] : comms_)
        if (comm != nullptr)
          nccl_.is_busy(comm);
      if (!has_passed) {
        watch(*job);
        break;
      }
      work_.mark_finished();
      watched_since_.reset();
      has_moved = true;
    }
    return has_moved;
  }

  // All ranks of a stuck call see the same, but only on the rank at fault has the work before the
  // call not ended. That rank gives up first, and its verdict reaches the others.
  void watch(const nccl_op& job) {
    poll_pace::clock::time_point now = poll_pace::clock::now();
    watched_since_ = std::max(watched_since_.value_or(now), work_.last_phase_notice());
    seconds waited = now - *watched_since_;
    if (waited < limits_.stream / 2)
      return;
    if (work_.hooks().is_in_long_phase()) {
      work_.in_long_phase();
      return;
    }
    if (waited > limits_.stream && !std::ranges::all_of(job.ready, &stream_mark::has_passed))
      throw device_error{fmt::format("the work on its GPU stream before {} did not end within {}",
                                     job.name, duration_text(limits_.stream))};
    if (waited > limits_.peers)
      throw device_error{fmt::format("{} did not end on its GPU within {}; the cause may lie "
                                     "with another rank or with the network",
                                     job.name, duration_text(limits_.peers))};
  }

  template <class Condition>
  void poll_until(seconds limit, std::string_view what, Condition is_met) {
    for (poll_pace pace; !is_met(); work_.rest(pace, false)) {
      reap();
      if (pace.waited() > limit)
        throw device_error{fmt::format("{} took more than {}", what, duration_text(limit))};
    }
  }

  ncclComm_t find_comm(const std::vector<int>& members) const override {
    auto found = comms_.find(members);
    return found == comms_.end() ? nullptr : found->second;
  }

  ncclComm_t comm(const std::vector<int>& members) override {
    if (ncclComm_t known = find_comm(members))
      return known;
    gpu_message::welcome welcome = meet(members);
    ncclUniqueId id;
    static_assert(sizeof(id) == sizeof(welcome.id));
    std::memcpy(&id, welcome.id.data(), sizeof(id));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    auto rank = std::ranges::find(members, work_.world_rank()) - members.begin();
    ncclComm_t& made = comms_[members];
    nccl_.check(nccl_.ncclCommInitRankConfig(&made, static_cast<int>(members.size()), id,
                                             static_cast<int>(rank), &config),
                "ncclCommInitRankConfig");
    poll_until(limits_.startup, "starting NCCL", [&] { return !nccl_.is_busy(made); });
    return made;
  }

  // NCCL's id opens a port and starts a thread that only a complete rendezvous ends, so the first
  // member makes it only when all have said hello and nothing stands in the way.
  gpu_message::welcome meet(const std::vector<int>& members) {
    int self = work_.world_rank();
    work_.send(members.front(), {self, gpu_message::hello{members, host_identity(),
                                                          gpu_->info().pci_bus_id, nccl_.version}});
    if (self == members.front()) {
      std::vector<gpu_message::hello> hellos;
      poll_until(limits_.startup, "meeting the other ranks' GPUs",
                 [&] { return work_.take_hellos(members, hellos); });
      gpu_message::welcome reply = welcome_for(hellos);
      if (reply.culprits.empty()) {
        ncclUniqueId id;
        nccl_.check(nccl_.ncclGetUniqueId(&id), "ncclGetUniqueId");
        std::memcpy(reply.id.data(), &id, sizeof(id));
      }
      for (int member : members)
        work_.send(member, {self, reply});
    }
    gpu_message::welcome welcome;
    poll_until(limits_.startup, "meeting the other ranks' GPUs",
               [&] { return work_.take_welcome(members, welcome); });
    if (welcome.culprits.empty())
      return welcome;
    if (!std::ranges::binary_search(welcome.culprits, self) && work_.await_stop(limits_.startup))
      throw work_stopped{};
    throw device_error{welcome.refusal};
  }

  void settle(ncclComm_t comm) override {
    poll_until(limits_.startup, "handing the call to NCCL", [&] { return !nccl_.is_busy(comm); });
  }

  // Aborting before the verdict would make healthy peers see errors, and share the blame.
  void fail(const std::exception& failure) {
    if (work_.is_closed())
      return;
    work_.hooks().fail(doing_.empty() ? failure.what()
                                      : fmt::format("in {}: {}", doing_, failure.what()),
                       std::current_exception());
    work_.await_stop(std::nullopt);
  }

  // All members take the NCCL communicators in one order, since ending one may wait for the others.
  void end_cleanly() {
    for (const auto& entry : comms_) {
      ncclComm_t comm = entry.second;
      nccl_.check(nccl_.ncclCommFinalize(comm), "ncclCommFinalize");
      poll_until(limits_.teardown, "ending NCCL", [&] {
        if (work_.has_lost_peers())
          throw work_stopped{};
        return !nccl_.is_busy(comm);
      });
    }
    release_comms([](const nccl_api& nccl, const std::vector<ncclComm_t>& comms) {
      for (ncclComm_t comm : comms)
        nccl.ncclCommDestroy(comm);
    });
  }

  // One abort can wait for another NCCL communicator's stuck kernel, so all go in one group. Its
  // return does not prove that the kernels have left, so the stream is then drained.
  void abort_comms() {
    if (stream_ == nullptr || (comms_.empty() && work_.is_idle()))
      return;
    work_.await_notes();
    poll_pace pace;
    release_comms([](const nccl_api& nccl, const std::vector<ncclComm_t>& comms) {
      nccl.ncclGroupStart();
      for (ncclComm_t comm : comms)
        nccl.ncclCommAbort(comm);
      nccl.ncclGroupEnd();
    });
    try {
      stream_mark drained{gpu_, stream_};
      // If it never drains, the pool's blocks are still not reused under it.
      drained.hold_back(work_.device().stream(0));
      while (!drained.has_passed() && pace.waited() < limits_.teardown)
        std::this_thread::sleep_for(pace.rest());
      if (!drained.has_passed())
        work_.device().host().mark_wedged();
    } catch (const device_error&) { // NOLINT(bugprone-empty-catch)
      // A GPU that has faulted runs nothing any more.
    }
  }

  /// Gives all NCCL communicators to `release`, which may block behind a kernel that never ends.
  template <class Release>
  void release_comms(Release release) {
    std::vector<ncclComm_t> comms;
    for (const auto& [members, comm] : std::exchange(comms_, {}))
      if (comm != nullptr)
        comms.push_back(comm);
    auto work = [nccl = nccl_, comms, release, index = gpu_->info().index] {
      try {
        make_current(index);
      } catch (const device_error&) { // NOLINT(bugprone-empty-catch)
        // NCCL's threads and ports must go even if the GPU has faulted.
      }
      release(nccl, comms);
    };
    if (!comms.empty() && !run_within(limits_.teardown, work))
      work_.device().host().mark_wedged();
  }

  nccl_work_queue& work_;
  device_limits limits_;
  nccl_api nccl_;
  std::shared_ptr<gpu> gpu_;
  stream_handle stream_ = nullptr;
  std::map<std::vector<int>, ncclComm_t> comms_;
  std::string doing_;
  std::optional<poll_pace::clock::time_point> watched_since_;
};

class nccl_queue final : public device_queue {
public:
  nccl_queue(std::shared_ptr<device_state> device, int world_rank, device_limits limits,
             device_hooks hooks)
      : work_(std::move(device), world_rank, limits, std::move(hooks)) {}

  ~nccl_queue() override {
    close();
    join();
  }

  void submit(std::shared_ptr<nccl_op> job) override {
    std::call_once(started_,
                   [this] { thread_ = std::thread{[this] { device_worker{work_}.run(); }}; });
    work_.submit(std::move(job));
  }

  void deliver(gpu_message message) override { work_.deliver(std::move(message)); }
  void abort(std::exception_ptr verdict) override { work_.abort(verdict); }
  std::exception_ptr verdict() const override { return work_.verdict(); }
  bool is_idle() const override { return work_.is_idle(); }
  void close() override { work_.close(); }

  void join() override {
    if (thread_.joinable())
      thread_.join();
  }

private:
  nccl_work_queue work_;
  std::once_flag started_;
  std::thread thread_;
};

} // namespace

std::unique_ptr<device_queue> make_device_queue(std::shared_ptr<device_state> device,
                                                int world_rank, device_limits limits,
                                                device_hooks hooks) {
  return std::make_unique<nccl_queue>(std::move(device), world_rank, limits, std::move(hooks));
}

} // namespace actors::detail
