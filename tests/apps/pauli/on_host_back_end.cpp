// actors-pauli, but with the host in place of the GPU that --device cuda asks for.

#include "host_back_end.hpp"

#include "cli/command_line.hpp"
#include "cli/job.hpp"

int main(int argc, char** argv) {
  app::program program{"actors-pauli"};
  return program.main([&] {
    std::optional<pauli::settings> chosen = pauli::read_command_line(argc, argv);
    if (!chosen)
      return;
    actors::options& options = chosen->job.options;
    const pauli::back_end* system = nullptr;
    if (fixtures::host_back_end() != nullptr && options.device == actors::device_choice::cuda()) {
      system = fixtures::host_back_end();
      options.device = actors::device_choice::cpu();
      options.host_memory = options.device_memory;
    }
    pauli::run_job(program, *chosen, system);
  });
}
