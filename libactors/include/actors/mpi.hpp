#pragma once

// For a program that uses MPI and wants a job of the same processes. The library does not link MPI;
// the program that includes this does.

#include "actors/error.hpp"
#include "actors/options.hpp"

#include <mpi.h>

#include <array>
#include <cstdlib>

namespace actors {

/// Returns the options for a job of MPI's processes. All of them must then call `run` or make a
/// `group`, on a thread that may use MPI. No address or secret is needed: across hosts, process 0
/// is reached by its host's name, or by `ACTORS_ADVERTISE`.
/// @param processes The processes of the job, in their order.
/// @param settings The other options. Their `ticket` is replaced.
/// @must_agree that all of `processes` make the call.
/// @throws error if a call to MPI fails.
inline options with_mpi(MPI_Comm processes, options settings = {}) {
  auto check = [](int code) {
    if (code != MPI_SUCCESS)
      throw error{"MPI failed with the code " + std::to_string(code) + " while a job was starting"};
  };
  job_ticket ticket;
  check(MPI_Comm_rank(processes, &ticket.process));
  check(MPI_Comm_size(processes, &ticket.processes));

  MPI_Comm host = MPI_COMM_NULL;
  int neighbours = 0;
  check(MPI_Comm_split_type(processes, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
  check(MPI_Comm_size(host, &neighbours));
  check(MPI_Comm_free(&host));
  if (neighbours < ticket.processes) {
    std::array<char, MPI_MAX_PROCESSOR_NAME + 1> name{};
    int length = 0;
    check(MPI_Get_processor_name(name.data(), &length));
    const char* chosen = std::getenv("ACTORS_ADVERTISE");
    ticket.address = chosen != nullptr && *chosen != '\0' ? chosen : name.data();
  }

  ticket.broadcast = [processes, check](std::string& text) {
    auto length = static_cast<int>(text.size());
    check(MPI_Bcast(&length, 1, MPI_INT, 0, processes));
    text.resize(static_cast<std::size_t>(length));
    check(MPI_Bcast(text.data(), length, MPI_CHAR, 0, processes));
  };
  settings.ticket = std::move(ticket);
  return settings;
}

} // namespace actors
