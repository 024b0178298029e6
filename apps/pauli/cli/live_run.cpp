#include "cli/live_run.hpp"

#include "cli/stopwatch.hpp"

namespace pauli {

live_run::live_run(actors::communicator& ranks, const problem& asked, std::size_t run,
                   store_maker& stores, const run_record& from)
    : ranks_{ranks}, index_{run}, rules_{asked.rules_of(run)}, seconds_{from.seconds},
      store_{stores.make(ranks, asked.setup.step.qubits, rules_)} {
  stopwatch starting;
  work_ = from.is_under_way()
              ? std::make_unique<propagation>(ranks, asked.setup, rules_, *store_, from.state)
              : std::make_unique<propagation>(ranks, asked.setup, rules_, *store_,
                                              asked.observable_of(run).terms);
  seconds_ += starting.seconds();
}

void live_run::advance() {
  stopwatch stage_time;
  work_->advance();
  seconds_ += stage_time.seconds();
}

run_record live_run::record(run_status status) {
  return {status, work_->state(), work_->gates_done(), ranks_.size(), seconds_};
}

run_record live_run::finish() {
  stopwatch summing;
  propagation_state last{.so_far = work_->finish()};
  return {run_status::finished, std::move(last), work_->gates_done(), ranks_.size(),
          seconds_ + summing.seconds()};
}

} // namespace pauli
