#pragma once

// What this process can tell of those above it, which pass their variables down.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace actors::detail {

/// Whether `pid` was started with the values that this process now has for `variables`. One that
/// may not be read has none.
bool was_started_with(int pid, std::span<const char* const> variables);

/// The parent, its parent and so on, for as long as that holds.
std::vector<int> ancestors_sharing(std::span<const char* const> variables);

/// Leaves a mark on this process that others can see, and that lasts until it ends or executes
/// another program.
void mark_this_process(const std::string& mark);

bool has_mark(int pid, std::string_view mark);

/// The value of a variable of this process; empty if it is not set.
std::string variable_text(const char* name);

} // namespace actors::detail
