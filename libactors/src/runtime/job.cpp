#include "runtime/job.hpp"

#include "runtime/observers.hpp"
#include "transport/mailbox/mailbox_transport.hpp"
#include "transport/shared/shared_transport.hpp"

namespace actors::detail {

job::job(settings chosen, courier& post_office)
    : settings_(std::move(chosen)), context_(make_context(post_office)),
      engines_(make_engines(post_office)),
      watchdog_(engines_, [&post_office] { post_office.tell(tick{}); }),
      supervisor_(
          settings_,
          [&post_office](int rank, order next) { post_office.post(rank, std::move(next)); },
          watchdog_) {
  for (const std::shared_ptr<engine>& each : engines_)
    runners_.push_back(std::make_unique<rank_runner>(each, size()));
}

job::~job() {
  runners_.clear();
  close_device_queues();
  for (const std::shared_ptr<observer>& each : context_->observers)
    each->close();
}

// NCCL ends cleanly only if all ranks take part, and the courier no longer carries word of an
// abort.
void job::close_device_queues() {
  is_ending_ = true;
  std::vector<device_queue*> queues;
  std::exception_ptr verdict;
  for (const std::shared_ptr<engine>& each : engines_) {
    if (device_queue* queue = each->lane().queue()) {
      queues.push_back(queue);
      verdict = verdict ? verdict : queue->verdict();
    }
  }
  for (device_queue* queue : queues) {
    if (verdict)
      queue->abort(verdict);
    queue->close();
  }
  for (device_queue* queue : queues)
    queue->join();
}

std::shared_ptr<job_context> job::make_context(courier& post_office) const {
  auto context = std::make_shared<job_context>(size());
  context->sites = settings_.compare_sites ? site_rule::compared : site_rule::ignored;
  context->checks_finite = settings_.check_finite;
  context->history_length = settings_.history;
  // On the mailbox transport the actors need the cores that a spinning rank would hold.
  bool has_own_cores = size() <= settings_.cores && settings_.transport == transport_kind::shared;
  context->spins = has_own_cores ? tuning::spin_polls : 0;
  context->tell_supervisor = [&post_office](news item) { post_office.tell(std::move(item)); };
  context->tell_rank = [this, &post_office](int rank, device_news item) {
    if (!is_ending_)
      post_office.post(rank, std::move(item));
  };
  context->is_in_long_phase = [this](int rank) {
    return engines_[rank]->phase_end() > std::chrono::steady_clock::now();
  };
  context->timeout = settings_.timeout;
  context->devices = std::make_shared<machine>(settings_.devices);
  for (int rank = 0; rank < size(); ++rank)
    context->bells[rank].connect([&post_office, rank](listener who) {
      if (who == listener::deputy)
        post_office.post(rank, nudge{});
      else
        post_office.wake(rank);
    });
  if (!settings_.trace.empty())
    context->observers.push_back(make_tracer(settings_));
  if (settings_.summary)
    context->observers.push_back(make_wait_summary(settings_));
  return context;
}

std::vector<std::shared_ptr<engine>> job::make_engines(courier& post_office) const {
  auto memory = std::make_shared<shared_memory>();
  auto postman = [&post_office](int to, letter item) { post_office.post(to, std::move(item)); };
  std::vector<std::shared_ptr<engine>> engines;
  for (int rank = 0; rank < size(); ++rank) {
    std::unique_ptr<transport> wires;
    if (settings_.transport == transport_kind::mailbox)
      wires = std::make_unique<mailbox_transport>(rank, postman);
    else
      wires = std::make_unique<shared_transport>(rank, memory, context_->bells, settings_.cores);
    engines.push_back(std::make_shared<engine>(rank, context_, std::move(wires)));
  }
  return engines;
}

// No rank may start while another still counts as having returned from the last body.
void job::prepare(body& work, supervisor::end_handler on_end) {
  work.prepare(engines_.size());
  for (const std::shared_ptr<engine>& each : engines_)
    each->begin_body(work.is_coroutine() ? body_kind::coroutine : body_kind::blocking);
  supervisor_.expect(std::move(on_end));
}

} // namespace actors::detail
