#include "transport/internal_failure.hpp"

namespace actors::detail {

void internal_failure::report(int rank, const char* part, std::exception_ptr cause) noexcept {
  std::scoped_lock lock{mutex_};
  if (!has_occurred()) {
    rank_ = rank;
    part_ = part;
    cause_ = std::move(cause);
    has_occurred_.store(true, std::memory_order_release);
  }
  has_news_ = true;
}

std::string internal_failure::text() const {
  return std::string{part_} + " failed: " + message_of(cause_);
}

std::shared_ptr<const verdict> internal_failure::verdict_for(const placement& where) const {
  std::vector<int> ranks =
      rank_ == whole_process ? where.ranks_of(where.self()) : std::vector{rank_};
  auto outcome =
      std::make_shared<verdict>(verdict{.kind = fault::failed, .suspects = ranks, .cause = cause_});
  outcome->disputes.emplace_back().parties.push_back({ranks, stance::failed, {}, text()});
  return outcome;
}

} // namespace actors::detail
