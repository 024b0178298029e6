#include "job/job.hpp"

#include "diagnostics/status.hpp"
#include "diagnostics/tracer.hpp"
#include "transport/routed_transport.hpp"

namespace actors::detail {

job::job(settings chosen, actor_sender& post_office, broker_factory start_broker)
    : settings_(std::move(chosen)), post_office_(post_office),
      peers_(assemble(settings_, start_broker)),
      summary_(peers_.has_summary ? std::make_shared<wait_summary>() : nullptr),
      context_(make_context()), engines_(make_engines()),
      watchdog_(engines_, [&post_office] { post_office.tell(tick{}); }),
      liaison_(
          settings_, peers_, [this](int rank, mail item) { send(rank, std::move(item)); },
          watchdog_, summary_.get()) {
  for (const std::shared_ptr<engine>& each : engines_)
    runners_.push_back(std::make_unique<local_rank>(each));
}

void job::open() {
  watchdog_.start();
  if (segment_)
    segment_->start_forwarding();
  count_as_running(1);
  if (settings_.shows_status)
    status_ =
        serve_status(peers_, [this](status_request item) { post_office_.tell(std::move(item)); });
  if (peers_.fabric)
    peers_.fabric->open(
        context_->where, std::move(peers_.network_addresses), context_->bells,
        [this](int process, const std::string& why) {
          post_office_.tell(network_trouble{process, why});
        },
        settings_.lost_after);
  if (!peers_.control)
    return;
  std::map<connection_id, int> processes;
  for (connection_id each : peers_.connections)
    processes.emplace(each, processes.size());
  peers_.control->open(
      std::move(peers_.early_events),
      [this, processes](connection_event event) {
        auto found = processes.find(event.from);
        receive(found != processes.end() ? found->second : -1, std::move(event));
      },
      [this](verdict& arrived) { liaison_.add_cause(arrived); });
}

void job::close() {
  status_.reset();
  if (peers_.control)
    peers_.control->close();
  if (peers_.fabric)
    peers_.fabric->close();
  if (segment_)
    segment_->stop_forwarding();
  count_as_running(-1);
}

void job::count_as_running(int change) const {
  if (settings_.launch && settings_.launch->launcher)
    settings_.launch->launcher->seats.at(settings_.launch->process).jobs += change;
}

void job::send(int rank, mail item) {
  if (const placement& where = peers_.where; where.is_own(rank))
    post_office_.post(index_of(rank), std::move(item));
  else
    peers_.control->send(peers_.connections[where.process_of(rank)],
                         rank_mail{rank, std::move(item)});
}

// Messages go straight to the engine. Ahead of a body they could otherwise take two ways, by the
// rank's actor and by the progress actor, and pass each other.
void job::receive(int process, connection_event event) {
  auto* for_rank = std::get_if<rank_mail>(std::get_if<control_message>(&event.what));
  if (for_rank == nullptr || std::holds_alternative<order>(for_rank->item)) {
    post_office_.tell(peer_event{process, std::move(event)});
  } else if (process >= 0 && peers_.where.is_own(for_rank->rank)) {
    engine_of(index_of(for_rank->rank)).deposit(std::move(for_rank->item));
    send(for_rank->rank, wakeup{});
  }
}

job::~job() {
  runners_.clear();
  is_ending_ = true;
  device_call_order::close_together(gpu_calls_);
  for (const std::shared_ptr<observer>& each : context_->observers)
    each->close();
  if (summary_ && liaison_.has_gathered_summaries())
    settings_.log(log_level::info, summary_->text());
}

std::shared_ptr<job_context> job::make_context() {
  auto context = std::make_shared<job_context>(peers_.where);
  int neighbours = peers_.where.ranks_on_this_host();
  context->sites = settings_.compare_sites ? site_rule::compared : site_rule::ignored;
  context->checks_finite = settings_.check_finite;
  context->keeps_rank_order = settings_.rank_order;
  context->history_length = settings_.history;
  // Where packets go as messages, the actors need the cores that a spinning rank would hold.
  bool uses_mailboxes = settings_.transport == transport_kind::mailbox ||
                        (peers_.where.spans_hosts() && !peers_.fabric);
  context->spins = has_own_cores() && !uses_mailboxes ? tuning::spin_polls : 0;
  context->tell_supervisor = [this](news item) { post_office_.tell(std::move(item)); };
  context->tell_rank = [this](int rank, device_news item) {
    if (!is_ending_)
      send(rank, std::move(item));
  };
  context->is_in_long_phase = [this](int rank) {
    return engines_[index_of(rank)]->phase_end() > std::chrono::steady_clock::now();
  };
  context->timeout = settings_.timeout;
  device_settings devices = settings_.devices;
  devices.local_ranks = neighbours;
  if (!settings_.has_chosen_threads)
    devices.threads = std::clamp(peers_.host_cores / neighbours, 1, devices.threads);
  context->devices = std::make_shared<machine>(devices);
  for (int rank : peers_.where.ranks_of(peers_.where.self()))
    context->bells[rank].connect([this, index = index_of(rank)](listener who) {
      if (who == listener::progress_actor)
        post_office_.post(index, wakeup{});
      else
        post_office_.wake(index);
    });
  if (!settings_.trace.empty())
    context->observers.push_back(make_tracer(settings_, peers_.where));
  if (summary_)
    context->observers.push_back(summary_);
  return context;
}

bool job::has_own_cores() const {
  return size() <= settings_.cores && peers_.where.ranks_on_this_host() <= peers_.host_cores;
}

std::vector<std::shared_ptr<engine>> job::make_engines() {
  const placement& where = context_->where;
  auto memory = std::make_shared<shared_memory>();
  memory->cores = settings_.cores;
  memory->has_own_cores = has_own_cores();
  memory->needs_last_arrivals = peers_.has_summary;
  if (peers_.memory)
    segment_ =
        std::make_shared<host_segment>(std::exchange(peers_.memory, {}), where, context_->bells);
  auto packet_sender = [this](int to, mailbox_message item) {
    std::visit([&](auto& each) { send(to, std::move(each)); }, item);
  };
  std::vector<std::shared_ptr<engine>> engines;
  for (int rank : where.ranks_of(where.self())) {
    std::unique_ptr<transport> wires;
    if (settings_.transport == transport_kind::mailbox)
      wires = std::make_unique<mailbox_transport>(rank, packet_sender);
    else if (segment_)
      wires = std::make_unique<routed_transport>(
          rank, routes{where, context_->bells, memory, segment_, peers_.fabric, packet_sender});
    else
      wires = std::make_unique<shared_transport>(rank, memory, context_->bells);
    auto device = std::make_shared<device_state>(context_->devices, where.place_of(rank));
    auto gpu_calls = std::make_unique<device_call_order>(rank, *context_, device);
    gpu_calls_.push_back(gpu_calls.get());
    engines.push_back(
        std::make_shared<engine>(rank, context_, std::move(wires), device, std::move(gpu_calls)));
  }
  return engines;
}

// No rank may start while another still counts as having returned from the last body.
void job::prepare(body& work, end_handler on_end) {
  work.prepare(engines_.size());
  for (const std::shared_ptr<engine>& each : engines_)
    each->begin_body(work.is_coroutine() ? body_kind::coroutine : body_kind::blocking);
  liaison_.expect(std::move(on_end));
}

} // namespace actors::detail
