#pragma once

#include "protocol/judge.hpp"

#include <vector>

namespace actors::detail {

/// What a verdict means for one rank.
struct ruling {
  /// Null if the rank is just to go on.
  std::shared_ptr<const verdict> outcome = {};
  /// The communicators of this rank on which every later call throws.
  std::vector<communicator_id> broken = {};
  /// Its calls that can never complete. No peer can touch their buffers, so it may leave them. Its
  /// other calls have been posted alike by all their parties, and complete as usual.
  std::vector<call_serial> aborted = {};
  /// Whether it is a suspect or has an aborted call.
  bool is_affected = false;
  /// Completes its `shrink`.
  shared_shrink shrunk = {};
};

/// Spreads a judgement: a call that waits for an affected rank breaks its communicator, and a rank
/// with a call that a broken communicator blocks is affected in turn. One ruling for each rank.
std::vector<ruling> rulings_for(const wait_graph& graph, const judgement& decided);

/// Whether a suspect of `outcome` is silent, or may only be held up by a rank that is.
bool may_blame_silence(const wait_graph& graph, const verdict& outcome);

/// Whether `decided` has to wait until the silent ranks answer, or are lost.
bool depends_on_silent_ranks(const wait_graph& graph, const judgement& decided);

} // namespace actors::detail
