#pragma once

#include "protocol/verdict.hpp"
#include "protocol/wait_graph.hpp"

namespace actors::detail {

/// The stacks of the ranks that `outcome` names: the largest group, then those with suspects.
std::vector<stack_group> stacks_for(const wait_graph& graph, const verdict& outcome);

/// `groups` from where they part, in at most `room` lines; nothing if the call sites say as much.
std::string parting_stacks_text(const std::vector<stack_group>& groups, std::size_t room);

/// One stack in at most `room` lines that start with `indent`.
std::string stack_text(const call_stack& frames, std::size_t room, std::string_view indent);

/// Every rank's process and whole stack, for `actors status --stacks`.
std::string all_stacks_text(const wait_graph& graph);

/// The frames of `mine` at which it leaves `other`, such as `log (a.cpp:7) from main (a.cpp:11)`.
std::string parting_text(const call_stack& mine, const call_stack& other);

/// The function, or else the file and the offset.
std::string name_of(const stack_frame& frame);

} // namespace actors::detail
