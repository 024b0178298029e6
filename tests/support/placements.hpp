#pragma once

// Ways to spread a test's ranks. ACTORS_TEST_PLACEMENT chooses one for all jobs of a test program:
//
//   processes  a process for each rank
//   mixed      processes of two ranks
//   hosts      processes of one and two ranks in turn, on three hosts, with UCX over loopback
//
// Most tests share latches between their ranks, so a "process" here is a thread that calls `run`
// with a ticket. It has its own actor systems, sockets and mappings, as a real one would.

#include <actors/actors.hpp>

#include <functional>
#include <vector>

namespace support {

using rank_body = std::function<void(actors::rank_context& self)>;

/// The options for each process of a job with these numbers of ranks, all on one host.
std::vector<actors::options> tickets_for(const actors::options& common,
                                         const std::vector<int>& sizes);

/// Calls `work` for each of `processes`, side by side, and returns what each has thrown.
std::vector<std::exception_ptr>
in_each_process(const std::vector<actors::options>& processes,
                const std::function<void(const actors::options&)>& work);

/// Runs a job in the chosen placement, and checks that all its processes end alike.
void run_placed(const actors::options& options, const rank_body& body);

/// The same for a body that shares nothing and gets no verdict. On one host it forks real
/// processes.
void run_apart(const actors::options& options, const rank_body& body);

/// Whether all ranks are threads of one process, and whether they are on one host.
bool is_one_process();
bool is_one_host();

} // namespace support
