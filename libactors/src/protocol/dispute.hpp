#pragma once

#include "protocol/verdict.hpp"
#include "protocol/wait_graph.hpp"

namespace actors::detail {

/// A verdict that the positions support, and whether waiting could still change it.
struct finding {
  verdict outcome;
  bool is_settled = true;
};

/// Weighs the members' positions at a first unagreed call: those outside the largest group of equal
/// positions are the suspects. The caller sets the kind.
finding weigh_collective(const wait_graph& graph, const first_unagreed_call& unagreed);

/// Weighs a send or receive of `rank` against `other`, its counterpart, or against wherever the
/// peer is if that is null. Two ends always tie. The caller sets the kind.
finding weigh_transfer(const wait_graph& graph, int rank, const posted_call& mine,
                       const posted_call* other);

/// Where `rank` is, given that it is not at some call on `communicator`.
party whereabouts(const wait_graph& graph, int rank, communicator_id communicator);

/// Merges the parties that read alike, and puts the largest first.
std::vector<party> merged(std::vector<party> parties);

/// Sorts `ranks` and leaves each once.
std::vector<int> ascending(std::vector<int> ranks);

/// An ascending list of the indexes at which `flags` is `wanted`.
std::vector<int> ranks_where(const std::vector<bool>& flags, bool wanted);

} // namespace actors::detail
