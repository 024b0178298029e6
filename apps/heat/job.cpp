#include "job.hpp"

#include "common/text.hpp"
#include "files.hpp"
#include "picture.hpp"
#include "start.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace heat {

namespace {

/// One rank's run.
class simulation {
public:
  simulation(actors::rank_context& self, actors::communicator& ranks, settings chosen)
      : self_(self), ranks_(ranks), chosen_(std::move(chosen)) {}

  report run();

private:
  report attempt();
  void choose_restart();
  void check_flags() const;
  halo_policy choose_policy(grid_size size) const;
  void step_to_end(solver& field, progress& reached);
  void save(const solver& field, const progress& reached);

  actors::rank_context& self_;
  actors::communicator& ranks_;
  settings chosen_;
  bool has_saved_ = false;
};

void simulation::check_flags() const {
  if (chosen_.rank_out_of_step &&
      (self_.world().size() < 2 || *chosen_.rank_out_of_step >= self_.world().size()))
    throw std::runtime_error{fmt::format(
        "--out-of-step {} needs {} ranks or more, but the job has {}", *chosen_.rank_out_of_step,
        std::max(2, *chosen_.rank_out_of_step + 1), self_.world().size())};
  for (const std::string& path : {chosen_.output_path, chosen_.checkpoint_path})
    if (!path.empty())
      require_writable(path);
}

// Within one host a halo is a short copy, and there is no wait to hide.
halo_policy simulation::choose_policy(grid_size size) const {
  bool is_near = ranks_.split_by_host("host").size() == ranks_.size() &&
                 self_.device().kind() == actors::device_kind::cpu;
  std::size_t depth = choose_depth(size, arrange_ranks(size, ranks_.size()),
                                   is_near ? exchange_within_host : exchange_between_devices);
  return {chosen_.timing.value_or(is_near ? halo_timing::before : halo_timing::meanwhile),
          chosen_.depth.value_or(depth)};
}

void simulation::save(const solver& field, const progress& reached) {
  actors::buffer whole = field.gather();
  auto write = [&] {
    write_checkpoint(chosen_.checkpoint_path, reached, whole.host<double>());
    fmt::print(stderr, "actors-heat: saved step {} in {}\n", reached.step, chosen_.checkpoint_path);
  };
  on_first_rank(ranks_, write, "checkpoint");
  has_saved_ = true;
}

void simulation::step_to_end(solver& field, progress& reached) {
  bool saves = !chosen_.checkpoint_path.empty();
  do {
    std::uint64_t steps = chosen_.steps - reached.step;
    if (saves)
      steps = std::min(steps, chosen_.checkpoint_every - reached.step % chosen_.checkpoint_every);
    field.advance(steps);
    reached.step += steps;
    if (saves)
      save(field, reached);
  } while (reached.step < chosen_.steps);
}

// A file that this run has not yet written may be another run's, so it is not trusted.
void simulation::choose_restart() {
  if (ranks_.all_reduce_value(has_saved_, actors::logical_or, "has saved"))
    chosen_.restart_path = chosen_.checkpoint_path;
}

report simulation::attempt() {
  using clock = std::chrono::steady_clock;
  on_first_rank(ranks_, [this] { check_flags(); }, "flags");
  choose_restart();
  std::optional<starting_point> start = load_start(self_.device(), ranks_, chosen_);
  report done{.reached = start->reached, .summary = {}, .ranks = ranks_.size()};
  solver field{start->cells, done.reached.rate, choose_policy(done.reached.size)};
  start.reset();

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
    on_first_rank(ranks_, write, "picture");
  }
  return done;
}

report simulation::run() {
  for (;;) {
    try {
      return attempt();
    } catch (const actors::group_error& error) {
      if (!chosen_.recovers || error.kind() != actors::fault::lost)
        throw;
      ranks_ = ranks_.shrink("survivors");
      if (ranks_.rank() == 0)
        fmt::print(stderr, "actors-heat: {}\nactors-heat: recovering on {}\n", error.what(),
                   app::counted(ranks_.size(), "rank"));
    }
  }
}

} // namespace

report run_rank(actors::rank_context& self, actors::communicator& ranks, const settings& chosen) {
  return simulation{self, ranks, chosen}.run();
}

} // namespace heat
