#include "cli/checkpointer.hpp"

#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pauli {

namespace {

constexpr double default_period = 60;
/// After a result, when there are few terms or none to write.
constexpr double result_period = 1;
/// Unless the user has set a period, saving takes at most one part in this many of the time.
constexpr double work_per_saving = 20;

std::string describe_job(const problem& asked, const job_record& reached) {
  auto finished = std::ranges::count_if(reached.runs, &run_record::is_finished);
  if (finished == std::ssize(reached.runs))
    return "the finished job";
  std::string text;
  if (asked.runs() > 1)
    text = fmt::format("{} of {} results", app::grouped(finished),
                       app::grouped(std::ssize(reached.runs)));
  auto shared = std::ranges::find(reached.runs, run_status::on_all_ranks, &run_record::status);
  if (shared == reached.runs.end())
    shared = std::ranges::find_if(reached.runs, &run_record::is_under_way);
  if (shared == reached.runs.end())
    return text.empty() ? "the start" : text;
  if (asked.runs() > 1)
    text += fmt::format(", and {} after ", asked.short_name_of(shared - reached.runs.begin()));
  return text + describe_position(asked.setup, shared->gates_done, shared->state.so_far.terms);
}

} // namespace

const problem_identity& checkpointer::identity() {
  if (!identity_)
    identity_ = identity_of(asked_);
  return *identity_;
}

bool checkpointer::is_due(pause_point point) const {
  double affordable = work_per_saving * seconds_to_save_;
  double period = chosen_.checkpoint_seconds.value_or(std::max(default_period, affordable));
  if (point == pause_point::after_result)
    period = std::min(period, std::max(result_period, affordable));
  return point == pause_point::at_end || since_saving_.seconds() >= period;
}

void checkpointer::offer(actors::rank_context& self, const actors::communicator& ranks,
                         pause_point point, const std::function<job_snapshot()>& take,
                         const speaker& say) {
  if (!is_on())
    return;
  app::save_request request = signals_.poll(ranks, is_due(point));
  if (request == app::save_request::none)
    return;
  const std::string& path = chosen_.checkpoints.path;
  bool is_last = request == app::save_request::save_and_stop || point == pause_point::at_end;
  actors::phase saving = self.long_phase(app::time_to_save);
  stopwatch writing;
  try {
    job_snapshot now = take();
    write_checkpoint(ranks, path, identity(), now.reached, now.own_terms);
    recovery_.note_saved();
    std::string content = describe_job(asked_, now.reached);
    latest_ = fmt::format("{} holds {}", path, content);
    say(fmt::format("saved {} in {}", content, path));
  } catch (const app::job_error& error) {
    if (is_last)
      throw app::job_error{fmt::format("{}; {}", error.what(), describe_latest())};
    say(fmt::format("warning: going on without a new checkpoint: {}", error.what()));
  }
  seconds_to_save_ = writing.seconds();
  since_saving_ = {};
  if (is_last && point != pause_point::at_end)
    app::throw_stopped(path);
}

std::unique_ptr<saved_job> checkpointer::open(const actors::communicator& ranks,
                                              const std::string& path, const speaker& say) {
  std::unique_ptr<saved_job> saved;
  app::require_success(
      ranks, [&] { saved = std::make_unique<saved_job>(path, identity()); },
      "opening the checkpoint");
  saved->verify(ranks);
  latest_ = fmt::format("{} holds {}", path, describe_job(asked_, saved->record()));
  say(latest_ + "; going on from there");
  return saved;
}

std::string checkpointer::describe_latest() const {
  if (!latest_.empty())
    return "the checkpoint " + latest_;
  return is_on() ? "no checkpoint has been written yet"
                 : "there is no checkpoint without --checkpoint FILE";
}

std::string describe_position(const experiment& setup, std::int64_t gates_done,
                              std::int64_t terms) {
  std::string steps;
  if (setup.has_series && setup.gates() > 0)
    steps = fmt::format(" ({} of {})", app::grouped(gates_done / std::ssize(setup.step.gates)),
                        app::counted(setup.repeats, "step"));
  return fmt::format("{} of {}{}, with {}", app::grouped(gates_done),
                     app::counted(setup.gates(), "gate"), steps, app::counted(terms, "term"));
}

} // namespace pauli
