#include "cli/command_line.hpp"
#include "cli/job.hpp"
#include "device/back_end.hpp"

int main(int argc, char** argv) {
  app::program program{"actors-pauli"};
  return program.main([&] {
    if (std::optional<pauli::settings> chosen = pauli::read_command_line(argc, argv))
      pauli::run_job(program, *chosen, pauli::cuda_back_end());
  });
}
