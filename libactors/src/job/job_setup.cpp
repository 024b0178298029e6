// How a job makes its parts, and takes them down.

#include "job/job.hpp"

#include "diagnostics/signal_handlers.hpp"
#include "diagnostics/tracer.hpp"
#include "transport/routed_transport.hpp"

namespace actors::detail {

job::job(settings chosen, job_driver& driver, broker_factory start_broker)
    : settings_(std::move(chosen)),
      supervision_{settings_.spares_late_ranks ? seconds::max() : settings_.timeout,
                   settings_.warn_after, settings_.lost_after, settings_.launch.has_value()},
      driver_(driver), peers_(assemble(settings_, start_broker, *failure_)),
      router_(settings_, peers_, *failure_, make_recipients()),
      summary_(peers_.has_summary ? std::make_shared<wait_summary>() : nullptr),
      context_(make_context()),
      watchdog_(engines_, [this](bool has_stall) { on_look(has_stall); }) {
  supervision_.ranks_per_core = peers_.where.ranks_on_this_host() / peers_.host_cores;
  make_ranks();
}

job::~job() {
  unowned_ranks_.clear();
  device_call_order::close_together(gpu_calls_);
  failure_->guard(internal_failure::whole_process, "the job's end", [this] {
    for (const std::shared_ptr<observer>& each : context_->observers)
      each->close();
    if (summary_ && has_all_summaries_)
      settings_.log(log_level::info, summary_->text());
  });
}

void job::open() {
  count_as_running(1);
  is_open_ = true;
  if (settings_.signal_handlers)
    signal_handlers_ = install_signal_handlers();
  watchdog_.start();
  if (segment_)
    segment_->start_forwarding();
  if (settings_.shows_status)
    status_.open(peers_, [this](bool with_stacks) {
      tell_supervisor(status_request{.process = process(), .with_stacks = with_stacks});
    });
  router_.open(context_->bells);
}

void job::close() {
  context_->is_closed = true;
  inbox_timer_.stop();
  watchdog_.stop();
  status_.close();
  router_.close();
  if (segment_)
    segment_->stop_forwarding();
  if (std::exchange(is_open_, false))
    count_as_running(-1);
}

void job::count_as_running(int change) const {
  if (launcher_state* launcher = settings_.launcher())
    launcher->seats.at(process()).jobs += change;
}

std::unique_ptr<supervisor> job::make_supervisor() {
  return std::make_unique<supervisor>(supervision_, peers_.where,
                                      static_cast<supervisor_port&>(*this), supervisors_++);
}

// Data goes straight to the engine. Ahead of a body it could otherwise take two ways, by the rank's
// actor and by the progress actor, and messages would pass each other.
peer_router::recipients job::make_recipients() {
  return {.overlay = [this](int from, link_news news) { tell_supervisor(from, std::move(news)); },
          .rank =
              [this](int rank, data_message message) {
                engine_of(index_of(rank)).deposit(widen<engine_message>(std::move(message)));
                tell_rank(rank, progress_request{});
              }};
}

std::shared_ptr<job_context> job::make_context() {
  auto context = std::make_shared<job_context>(peers_.where, failure_);
  int neighbours = peers_.where.ranks_on_this_host();
  context->sites = settings_.compare_sites ? site_rule::compared : site_rule::ignored;
  context->keeps_stacks = settings_.keep_stacks;
  context->has_signal_handlers = settings_.signal_handlers;
  context->checks_finite = settings_.check_finite;
  context->allows_staging = settings_.device_staging;
  context->warn = [log = settings_.log](std::string_view text) { log(log_level::warning, text); };
  context->keeps_rank_order = settings_.rank_order;
  context->history_length = settings_.history;
  // Where packets go as messages, the actors need the cores that a spinning rank would hold.
  bool uses_mailboxes = settings_.transport == transport_kind::mailbox ||
                        (peers_.where.spans_hosts() && !peers_.fabric);
  context->spins = has_own_cores() && !uses_mailboxes ? tuning::spin_polls : 0;
  context->tell_supervisor = [this](supervisor_message message) {
    tell_supervisor(std::move(message));
  };
  context->tell_rank = [this](int rank, engine_message message) {
    tell_rank(rank, std::move(message));
  };
  context->is_in_long_phase = [this](int rank) {
    return engines_[index_of(rank)]->phase_end() > std::chrono::steady_clock::now();
  };
  context->set_timer = [this](int rank) { inbox_timer_.set(rank); };
  context->timeout = settings_.timeout;
  context->stack_size = settings_.stack_size;
  device_settings devices = settings_.devices;
  devices.local_ranks = neighbours;
  devices.processes = peers_.host_processes;
  if (!settings_.has_chosen_threads)
    devices.threads = std::clamp(peers_.host_cores / neighbours, 1, devices.threads);
  context->devices = std::make_shared<machine>(devices);
  for (int rank : peers_.where.ranks_of(peers_.where.self()))
    context->bells[rank].connect([this, rank](listener who) {
      if (who == listener::progress_actor)
        tell_rank(rank, progress_request{});
      else
        failure_->guard(rank, "waking it", [&] { driver_.to_rank(index_of(rank), wakeup{}); });
    });
  if (!settings_.trace.empty())
    context->observers.push_back(make_tracer(settings_.trace, peers_, settings_.log));
  if (summary_)
    context->observers.push_back(summary_);
  return context;
}

bool job::has_own_cores() const {
  return size() <= settings_.cores && peers_.where.ranks_on_this_host() <= peers_.host_cores;
}

void job::make_ranks() {
  const placement& where = context_->where;
  auto memory = std::make_shared<shared_memory>();
  memory->cores = settings_.cores;
  memory->has_own_cores = has_own_cores();
  memory->needs_last_arrivals = peers_.has_summary;
  const std::vector<core_share>& shares = peers_.core_shares;
  for (int index = 0; std::cmp_less(index, shares.size()); ++index)
    memory->domains[where.own().first_rank + index] = shares[index].path;
  if (peers_.memory)
    segment_ =
        std::make_shared<host_segment>(std::exchange(peers_.memory, {}), where, context_->bells);
  if (peers_.arenas.own)
    context_->devices->set_arena(peers_.arenas.own);
  auto send = [this](int to, mailbox_message message) {
    tell_rank(to, widen<engine_message>(std::move(message)));
  };
  for (int rank : where.ranks_of(where.self())) {
    std::unique_ptr<transport> wires;
    if (settings_.transport == transport_kind::mailbox)
      wires = std::make_unique<mailbox_transport>(rank, send, &where);
    else if (segment_)
      wires = std::make_unique<routed_transport>(rank, routes{where, context_->bells, memory,
                                                              segment_, peers_.fabric, send,
                                                              *failure_, peers_.arenas});
    else
      wires = std::make_unique<shared_transport>(rank, memory, context_->bells);
    local_rank& made = *unowned_ranks_.emplace_back(
        std::make_unique<local_rank>(rank, context_, std::move(wires)));
    if (settings_.pin)
      made.pin_to(shares[index_of(rank)].cores);
    engines_.push_back(made.shared_engine());
    gpu_calls_.push_back(&made.gpu_calls());
  }
}

} // namespace actors::detail
