#include "collectives/script_tracker.hpp"

#include "protocol/call_fields.hpp"

#include "protocol/call_record.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace actors::detail {

script_tracker::script_tracker(script lines)
    : lines_(std::move(lines)), pending_{0}, reached_(lines_.size() + 1) {
  settle();
}

bool script_tracker::accept(const call& made) {
  for (std::size_t at : current_) {
    const script_line& line = lines_[at];
    if (line.call == made.args.what && line.label == without_fields(made.label) &&
        (line.type == nullptr || line.type->id == made.args.type->id))
      pending_.push_back(at + 1);
  }
  if (pending_.empty())
    return false;
  settle();
  return true;
}

void script_tracker::settle() {
  current_.clear();
  may_end_ = false;
  ++generation_;
  while (!pending_.empty()) {
    std::size_t at = pending_.back();
    pending_.pop_back();
    if (std::exchange(reached_[at], generation_) == generation_)
      continue;
    if (at == lines_.size()) {
      may_end_ = true;
    } else if (lines_[at].what == script_line::take) {
      current_.push_back(at);
    } else {
      pending_.push_back(lines_[at].target);
      if (lines_[at].what == script_line::fork)
        pending_.push_back(at + 1);
    }
  }
}

std::string script_tracker::expected() const {
  std::vector<std::string> choices;
  for (std::size_t at : current_) {
    const script_line& line = lines_[at];
    std::string choice = fmt::format(
        "{}{} {}",
        call_name(line.call, line.call == operation::exchange ? extent::any : extent::fixed),
        line.type != nullptr ? "(" + type_name(*line.type) + ")" : "", in_quotes(line.label));
    if (std::ranges::count(choices, choice) == 0)
      choices.push_back(std::move(choice));
  }
  if (may_end_)
    choices.emplace_back("no further call");
  return fmt::format("{}", fmt::join(choices, " or "));
}

} // namespace actors::detail
