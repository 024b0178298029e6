#include "cli/shared_problem.hpp"

#include "common/program.hpp"
#include "common/text_stream.hpp"
#include "input/text_file.hpp"

#include <algorithm>

namespace pauli {

const problem& shared_problem::get(actors::rank_context& self, const actors::communicator& ranks) {
  // A pipe may take any time to fill.
  actors::phase reading = self.long_phase();
  if (chosen_.reads_standard_input)
    share_standard_input(ranks, self.world().rank());
  app::require_success(ranks, [this] { read_once(); }, "reading the input");
  return *problem_;
}

void shared_problem::share_standard_input(const actors::communicator& ranks, int world_rank) {
  if (std::scoped_lock lock{mutex_}; world_rank < first_rank_)
    first_rank_ = world_rank;
  if (ranks.all_reduce_value(has_standard_input_.load(), actors::logical_and, "has the input"))
    return;
  if (ranks.world_rank(0) != 0)
    throw app::job_error{"standard input was lost with rank 0"};

  std::string text;
  auto read = [&] {
    bool is_observable = std::ranges::count(chosen_.observables, "@-") > 0;
    text = read_text_file("-", is_observable ? limits::observable_bytes : limits::file_bytes);
  };
  app::on_first_rank(ranks, read, "reading standard input");
  int color = world_rank == first_rank_ ? 0 : actors::no_color;
  if (actors::communicator processes = ranks.split(color, 0, "processes")) {
    app::supply_standard_input(processes.broadcast_value(std::move(text), 0, "standard input"));
    has_standard_input_ = true;
  }
  ranks.barrier("has shared the input");
}

void shared_problem::read_once() {
  std::scoped_lock lock{mutex_};
  if (!problem_ && !failure_) {
    try {
      problem_ = std::make_unique<problem>(read_problem(chosen_));
    } catch (const std::bad_alloc&) {
      failure_ = std::make_exception_ptr(std::runtime_error{"the input does not fit in memory"});
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    app::supply_standard_input({});
  }
  if (failure_)
    std::rethrow_exception(failure_);
}

} // namespace pauli
