#pragma once

#include "sample.hpp"

#include <actors/options.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace bench {

/// A library, set up for some number of ranks. It uses no core between trials.
class contender {
public:
  virtual ~contender() = default;

  virtual std::string name() const = 0;
  virtual bool is_mpi() const = 0;
  virtual sample run(const trial& plan) = 0;
};

using contenders = std::vector<std::unique_ptr<contender>>;

enum class rank_style : std::uint8_t { blocking, coroutine };

/// libactors in one process, with every default check on. Coroutines run only all_reduce.
std::unique_ptr<contender> start_actors(int ranks, actors::transport_kind transport,
                                        rank_style style);

/// Where the ranks of libactors are. Those of MPI are always processes.
enum class placement : std::uint8_t {
  threads,
  processes,
  /// Processes in the two network namespaces of scripts/two-hosts, in turn.
  hosts,
};

/// Where a process of libactors has its data.
enum class memory_source : std::uint8_t {
  heap,
  /// In buffers of the device context, with the option `share_buffers`.
  shared_buffers,
};

/// libactors with a process for each rank, which is this program again in `serve_as_worker`.
std::unique_ptr<contender> start_actor_processes(int ranks, actors::transport_kind transport,
                                                 placement where, memory_source memory);
void serve_as_worker(const std::string& socket, memory_source memory);

/// Adds each MPI that the benchmark was built with and whose name holds `wanted`, in any letter
/// case. On one host, one that can do with or without the kernel's single copy is added both ways.
/// One that does not start is left out, with a note on standard error.
void start_mpis(int ranks, placement where, const std::string& wanted, contenders& all);

struct worker_plan {
  std::string name;
  bool is_mpi = false;
  /// The command that starts all ranks, each of which is to connect to `socket`.
  std::function<std::vector<std::string>(const std::string& socket)> command;
};

std::unique_ptr<contender> start_workers(const worker_plan& plan, int ranks);

/// A shell script that runs its arguments on the host that a rank's number picks.
std::string on_alternate_hosts(const std::string& rank_variable);

} // namespace bench
