#pragma once

#include "actors/error.hpp"
#include "protocol/position.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace actors::detail {

enum class stance : std::uint8_t {
  calling,
  waiting_elsewhere,
  returned,
  dropped_communicator,
  failed,
  /// It has not arrived, and still could.
  absent,
  lost,
};

/// Ranks that stand in the same place.
struct party {
  std::vector<int> ranks;
  stance where = stance::calling;
  /// The call that it makes, waits in or, if it is absent, made last.
  std::optional<call_record> call = {};
  /// The communicator that it waits on elsewhere, the message that it failed with, or how it was
  /// lost.
  std::string detail = {};
  /// It is absent, and still inside `call`, in another library.
  bool is_inside = false;
};

/// Who stands where at one call.
struct dispute {
  /// Empty for ranks that failed on their own.
  std::string communicator = {};
  /// 0 for a send or receive.
  std::uint64_t sequence = 0;
  std::vector<party> parties = {};
  std::vector<std::string> differences = {};
  /// Further lines for the report.
  std::vector<std::string> notes = {};
  /// In a service, the type of the request under way.
  std::string request = {};
};

/// One rank on a wait cycle. It waits for the rank of the next step.
struct cycle_step {
  int rank = 0;
  std::string communicator;
  call_record call;
};

struct rank_history {
  int rank = 0;
  std::vector<past_call> calls;
};

/// What went wrong and who is at fault. Ranks are world ranks, and lists of them ascend.
struct verdict {
  fault kind = fault::mismatch;
  std::vector<int> suspects = {};
  std::vector<int> absent = {};
  /// False if the positions do not show which of the suspects is wrong.
  bool is_decided = true;
  std::vector<dispute> disputes = {};
  std::vector<cycle_step> cycle = {};
  /// For a time-out, how long the wait had lasted.
  seconds waited{0};
  std::vector<rank_history> histories = {};
  std::exception_ptr cause = nullptr;
  /// The report's first line, where that does not follow from the rest.
  std::string headline = {};
  std::vector<stack_group> stacks = {};
  /// It is about a call that a rank made while an exception was unwinding.
  bool is_about_unwinding = false;

  static const std::shared_ptr<const verdict>& of(const group_error& error) {
    return error.verdict_;
  }

  /// The verdict that `thrown` carries, or null.
  static std::shared_ptr<const verdict> in(const std::exception_ptr& thrown);

  /// The verdict that blames nobody, because the job's owner has called it off.
  static std::shared_ptr<const verdict> cancellation() {
    return std::make_shared<verdict>(verdict{.kind = fault::failed});
  }

  bool is_cancellation() const { return suspects.empty(); }

  /// Whether `rank` is a suspect for more than having given an operator its input.
  bool is_directly_suspect(int rank) const {
    auto is_its_failure = [rank](const party& one) {
      return one.where == stance::failed && std::ranges::count(one.ranks, rank) > 0;
    };
    if (kind == fault::failed && !is_decided)
      return std::ranges::any_of(disputes.front().parties, is_its_failure);
    return std::ranges::binary_search(suspects, rank);
  }
};

/// What a call throws that `outcome` has ended.
std::exception_ptr exception_for(std::shared_ptr<const verdict> outcome);

} // namespace actors::detail
