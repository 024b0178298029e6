#include "cli/command_line.hpp"
#include "cli/job.hpp"
#include "common/program.hpp"

int main(int argc, char** argv) {
  app::program program{"actors-fit"};
  return program.main([&] {
    if (std::optional<fit::settings> chosen = fit::read_command_line(argc, argv))
      program.run(chosen->job.options,
                  [&](actors::rank_context& self) { return fit::run_rank(self, *chosen); });
  });
}
