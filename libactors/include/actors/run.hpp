#pragma once

#include "actors/detail/body.hpp"
#include "actors/options.hpp"

#include <concepts>

namespace actors {

namespace detail {
ACTORS_EXPORT void run_job(const options& settings, body& work);
} // namespace detail

/// Runs `body` on every rank, and returns when all have ended: with a vector of what they returned,
/// in rank order, if they return anything.
///
/// Under a launcher, the ranks of all processes are one job, and the vector has this process's. A
/// rank that threw has no entry if the job recovered without it, so the vector may be empty.
/// @param settings The job's options.
/// @param body Takes a `rank_context&`. All ranks of the process share it. A blocking body gets a
///   thread for each rank; one that returns a `task` runs on CAF's workers.
/// @must_agree between processes: the job's size, and the options `transport`, `compare_sites` and
///   `rank_order`; with `compare_sites`, also `keep_stacks`.
/// @throws group_error for the job's first verdict, unless the survivors recovered from it.
/// @start_errors
template <class Body>
  requires std::invocable<const Body&, rank_context&>
auto run(const options& settings, const Body& body) {
  detail::typed_body<const Body&> work{body};
  detail::run_job(settings, work);
  return work.take();
}

} // namespace actors
