#pragma once

#include "protocol/verdict.hpp"
#include "protocol/wait_graph.hpp"

#include <memory>
#include <set>

namespace actors::detail {

/// How long a finding waits for ranks that are still on their way, at most.
namespace grace {
inline constexpr seconds disagreement{2.0};
/// Short enough for a deadlock to be reported within a second.
inline constexpr seconds brief{0.4};
/// Long enough for ranks that fail for one reason to be named together.
inline constexpr seconds failure{0.2};
/// Long enough for processes that die together to be named together.
inline constexpr seconds loss{0.03};
/// For a rank that caught a verdict, to reach a call on another communicator.
inline constexpr seconds recovery{1.0};
} // namespace grace

/// What is to be done about a snapshot.
struct judgement {
  /// The verdict to deliver, if any.
  std::shared_ptr<const verdict> outcome = {};
  /// Whether the verdict is new, and not an earlier one that reaches further ranks.
  bool is_new = false;
  /// The communicators that it breaks, besides those on which a call waits for a suspect.
  std::set<communicator_id> communicators = {};
  /// Something is wrong, but ranks that could change the verdict have yet to arrive.
  bool is_adjourned = false;
  /// In place of a verdict: a `shrink` can complete.
  shared_shrink shrunk = {};
};

/// Judges a snapshot. `adjourned` is how long judgement has been put off so far.
///
/// It is pure. Its answer is sound if no rank posted a call after giving its position and the
/// snapshot `is_quiet`; on any other snapshot it is only a reason to take such a one.
judgement judge(const wait_graph& graph, seconds adjourned, seconds timeout);

/// Those that a ruling has broken for only some members, because it was cut short or left out
/// silent ranks. The others must not be thawed before they have it too: they could join an aborted
/// call.
std::set<communicator_id> half_ruled_communicators(const wait_graph& graph);

/// If `decided` is a disagreement or a deadlock over calls that exceptions have made on their way
/// out, fails those ranks provisionally, and returns the judgement on that. Otherwise returns
/// `decided`. `graph` is that of `positions`.
judgement blame_exceptions(snapshot& positions, const wait_graph& graph, judgement decided);

/// The verdict on the ranks that have failed on their own account; it has no suspects if none has.
verdict failure_verdict(const snapshot& positions);

} // namespace actors::detail
