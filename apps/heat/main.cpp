#include "command_line.hpp"
#include "common/program.hpp"
#include "common/save_signals.hpp"
#include "common/text.hpp"
#include "job.hpp"

#include <fmt/core.h>

namespace {

std::string as_json(const heat::report& done) {
  return fmt::format(R"({{"checksum": "{:016x}", "residual": {}, "peak": {}, "width": {}, )"
                     R"("height": {}, "steps": {}, "ranks": {}, "steps_taken": {}, "seconds": {}}})"
                     "\n",
                     done.summary.checksum, done.summary.residual, done.summary.peak,
                     done.reached.size.width, done.reached.size.height, done.reached.step,
                     done.ranks, done.steps_taken, done.seconds);
}

std::string as_text(const heat::report& done) {
  return app::row("grid",
                  fmt::format("{} at step {}", to_string(done.reached.size), done.reached.step)) +
         app::row("checksum", fmt::format("{:016x}", done.summary.checksum)) +
         app::row("residual", fmt::format("{:.6g}", done.summary.residual)) +
         app::row("peak", fmt::format("{:.6g}", done.summary.peak)) +
         app::row("time",
                  fmt::format("{:.3g} s for {} on {}", done.seconds,
                              app::counted(static_cast<std::int64_t>(done.steps_taken), "step"),
                              app::counted(done.ranks, "rank")));
}

} // namespace

int main(int argc, char** argv) {
  app::program program{"actors-heat"};
  return program.main([&] {
    std::optional<heat::settings> chosen = heat::read_command_line(argc, argv);
    if (!chosen)
      return;
    if (!chosen->checkpoints.path.empty())
      app::catch_save_signal();
    program.run(chosen->job.options, [&](actors::rank_context& self, actors::communicator& ranks) {
      heat::report done = heat::run_rank(program, self, ranks, *chosen);
      return chosen->job.format == app::output_format::json ? as_json(done) : as_text(done);
    });
  });
}
