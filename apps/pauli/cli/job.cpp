#include "cli/job.hpp"

#include "cli/report.hpp"
#include "cli/scheduler.hpp"
#include "cli/shared_problem.hpp"
#include "common/joint_file.hpp"

#include <actors/actors.hpp>

#include <algorithm>

namespace pauli {

namespace {

/// One rank's part in the job, through all its recoveries.
class rank_job {
public:
  rank_job(const app::program& program, const settings& chosen, const back_end* system,
           shared_problem& input, actors::rank_context& self, actors::communicator& ranks)
      : program_{program}, chosen_{chosen}, system_{system}, input_{input}, self_{self},
        ranks_{ranks}, recovery_{program, ranks, chosen.checkpoints} {}

  /// On rank 0, returns what is to be printed.
  std::string run() {
    try {
      recovery_.run([this](const std::string& restart_path) { attempt(restart_path); });
    } catch (const std::exception&) {
      if (ranks_.rank() == 0)
        rescue_results();
      throw;
    }
    return ranks_.rank() == 0 ? conclude() : "";
  }

private:
  void attempt(const std::string& restart_path) {
    asked_ = &input_.get(self_, ranks_);
    if (!chosen_.checkpoints.path.empty())
      app::catch_stop_signal();
    require_writable_outputs();
    if (!checkpoints_)
      checkpoints_.emplace(chosen_, *asked_, recovery_);
    // The survivors of a loss may have heard of different results.
    reached_.runs.resize(asked_->runs());
    reached_ = ranks_.broadcast_value(reached_, 0, "the results so far");

    // They also inherit the shares of the host's memory.
    int ranks_on_host = ranks_.split_by_host("host").size();
    host_bytes_ = std::max(host_bytes_, self_.device().usage().limit * ranks_on_host);
    store_maker stores{self_.device(), system_, host_bytes_, ranks_on_host};
    scheduler{{program_, chosen_, *asked_, self_, ranks_, stores, *checkpoints_}, reached_}
        .finish_runs(restart_path);
    peak_memory_ = ranks_.all_reduce_value(stores.peak(), actors::sum, "peak memory");
    app::on_first_rank(ranks_, [this] { write_series(); }, "writing the series");
  }

  void require_writable_outputs() const {
    auto check = [&] {
      for (const std::string& path : {chosen_.csv_path, chosen_.plot_path})
        if (!path.empty() && path != "-")
          app::require_writable(path);
    };
    app::on_first_rank(ranks_, check, "checking the outputs");
    std::vector<std::string> joint = chosen_.operator_paths;
    if (!chosen_.checkpoints.path.empty())
      joint.push_back(chosen_.checkpoints.path);
    for (const std::string& path : joint)
      app::joint_file trial{ranks_, path};
  }

  report make_report() const {
    return {*asked_, reached_, ranks_.size(), self_.device().name(), peak_memory_};
  }

  void write_series() {
    has_tried_series_ = true;
    if (!chosen_.csv_path.empty() && chosen_.csv_path != "-")
      app::write_output(chosen_.csv_path, as_csv(make_report()));
    if (!chosen_.plot_path.empty())
      app::write_output(chosen_.plot_path, as_svg(make_report()));
  }

  /// Gives the warnings, and returns the text for standard output.
  std::string conclude() const {
    report done = make_report();
    for (const std::string& warning : done.warnings())
      program_.say("warning: " + warning);
    if (chosen_.csv_path == "-")
      return as_csv(done);
    return chosen_.job.format == app::output_format::json ? as_json(done) : as_text(done);
  }

  // At once, since a launcher may kill this process as soon as another has ended.
  void rescue_results() {
    if (std::ranges::none_of(reached_.runs, &run_record::is_finished))
      return;
    try {
      app::print_result(conclude());
      if (!has_tried_series_)
        write_series();
    } catch (const std::exception& error) {
      program_.say(error.what());
    }
  }

  const app::program& program_;
  const settings& chosen_;
  const back_end* system_;
  shared_problem& input_;
  actors::rank_context& self_;
  actors::communicator& ranks_;
  app::recovery recovery_;

  const problem* asked_ = nullptr;
  std::optional<checkpointer> checkpoints_;
  job_record reached_;
  std::uint64_t host_bytes_ = 0;
  std::optional<std::uint64_t> peak_memory_;
  bool has_tried_series_ = false;
};

/// Without kernels, the choice `auto` can only mean the CPU.
actors::options without_gpu(actors::options options) {
  if (options.device && options.device->kind() == actors::device_kind::cuda)
    throw std::runtime_error{"--device: this build has no CUDA kernels, which need nvcc"};
  options.device = actors::device_choice::cpu();
  return options;
}

} // namespace

void run_job(app::program& program, const settings& chosen, const back_end* system) {
  if (!chosen.checkpoints.path.empty())
    app::catch_save_signal();
  shared_problem input{chosen};
  program.run(system != nullptr ? chosen.job.options : without_gpu(chosen.job.options),
              [&](actors::rank_context& self, actors::communicator& ranks) {
                return rank_job{program, chosen, system, input, self, ranks}.run();
              });
}

} // namespace pauli
