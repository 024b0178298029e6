#include "job.hpp"

#include "common/recovery.hpp"
#include "common/replacement.hpp"
#include "common/save_signals.hpp"
#include "picture.hpp"
#include "start.hpp"
#include "wavefront.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace heat {

namespace {

/// Some tenths of a second on one core, so that a signal is answered soon.
std::uint64_t steps_between_polls(grid_size size) {
  return std::clamp<std::uint64_t>(most_cells / size.cells(), 4, 4096);
}

/// One rank's run.
class simulation {
public:
  simulation(const app::program& program, actors::rank_context& self, actors::communicator& ranks,
             settings chosen)
      : program_(program), self_(self), ranks_(ranks), chosen_(std::move(chosen)),
        recovery_(program, ranks, chosen_.checkpoints) {}

  report run();

private:
  report attempt();
  void check_flags() const;
  halo_policy choose_policy(grid_size size) const;
  void step_to_end(solver& field, progress& reached);
  void save(const solver& field, const progress& reached);

  const app::program& program_;
  actors::rank_context& self_;
  actors::communicator& ranks_;
  settings chosen_;
  app::recovery recovery_;
  app::signal_watch signals_;
};

void simulation::check_flags() const {
  if (chosen_.rank_out_of_step &&
      (self_.world().size() < 2 || *chosen_.rank_out_of_step >= self_.world().size()))
    throw std::runtime_error{fmt::format(
        "--out-of-step {} needs {} ranks or more, but the job has {}", *chosen_.rank_out_of_step,
        std::max(2, *chosen_.rank_out_of_step + 1), self_.world().size())};
  for (const std::string& path : {chosen_.output_path, chosen_.checkpoints.path})
    if (!path.empty())
      app::require_writable(path);
}

// Within one host a halo is a short copy, and there is no wait to hide.
halo_policy simulation::choose_policy(grid_size size) const {
  bool is_on_cpu = self_.device().kind() == actors::device_kind::cpu;
  bool is_near = ranks_.split_by_host("host").size() == ranks_.size() && is_on_cpu;
  grid_size mesh = arrange_ranks(size, ranks_.size());
  std::size_t depth =
      std::max(choose_depth(size, mesh, is_near ? exchange_within_host : exchange_between_devices),
               is_on_cpu ? steps_for_each_pass(size, mesh) : 1);
  return {chosen_.timing.value_or(is_near ? halo_timing::before : halo_timing::meanwhile),
          chosen_.depth.value_or(depth)};
}

void simulation::save(const solver& field, const progress& reached) {
  actors::phase saving = self_.long_phase(app::time_to_save);
  const std::string& path = chosen_.checkpoints.path;
  actors::buffer whole = field.gather();
  auto write = [&] {
    write_checkpoint(path, reached, whole.host<double>());
    program_.say(fmt::format("saved step {} in {}", reached.step, path));
  };
  app::on_first_rank(ranks_, write, "checkpoint");
  recovery_.note_saved();
}

void simulation::step_to_end(solver& field, progress& reached) {
  if (chosen_.checkpoints.path.empty()) {
    field.advance(chosen_.steps - reached.step);
    reached.step = chosen_.steps;
    return;
  }
  app::catch_stop_signal();
  std::uint64_t period = chosen_.checkpoint_every;
  do {
    std::uint64_t steps = std::min({chosen_.steps - reached.step, period - reached.step % period,
                                    steps_between_polls(reached.size)});
    field.advance(steps);
    reached.step += steps;
    bool is_last = reached.step == chosen_.steps;
    app::save_request asked = signals_.poll(ranks_, is_last || reached.step % period == 0);
    if (asked != app::save_request::none)
      save(field, reached);
    if (asked == app::save_request::save_and_stop && !is_last)
      app::throw_stopped(chosen_.checkpoints.path);
  } while (reached.step < chosen_.steps);
}

report simulation::attempt() {
  using clock = std::chrono::steady_clock;
  app::on_first_rank(ranks_, [this] { check_flags(); }, "flags");
  std::optional<starting_point> start = load_start(self_.device(), ranks_, chosen_);
  report done{.reached = start->reached, .summary = {}, .ranks = ranks_.size()};
  solver field{start->cells, done.reached.rate, choose_policy(done.reached.size)};
  start.reset();
  // A budget that has no room for a file's cells must not end a long run at its first save.
  if (!chosen_.checkpoints.path.empty() || !chosen_.output_path.empty())
    static_cast<void>(field.gather());

  done.steps_taken = chosen_.steps - done.reached.step;
  clock::time_point began = clock::now();
  step_to_end(field, done.reached);
  done.seconds = std::chrono::duration<double>{clock::now() - began}.count();

  done.summary = field.summarize();
  // The classic mistake: a reduction for one rank's log, inside the test for that rank.
  if (self_.world().rank() == chosen_.rank_out_of_step)
    fmt::print(stderr, "{} s\n", ranks_.all_reduce_value(done.seconds, actors::avg, "mean time"));
  done.seconds = ranks_.all_reduce_value(done.seconds, actors::max, "time");

  if (!chosen_.output_path.empty()) {
    actors::buffer whole = field.gather();
    auto write = [&] {
      write_picture(chosen_.output_path, done.reached.size, whole.host<double>());
    };
    app::on_first_rank(ranks_, write, "picture");
  }
  return done;
}

report simulation::run() {
  report done;
  recovery_.run([&](const std::string& restart_path) {
    chosen_.checkpoints.restart_path = restart_path;
    done = attempt();
  });
  return done;
}

} // namespace

report run_rank(const app::program& program, actors::rank_context& self,
                actors::communicator& ranks, const settings& chosen) {
  return simulation{program, self, ranks, chosen}.run();
}

} // namespace heat
