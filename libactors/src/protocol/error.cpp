#include "actors/error.hpp"

#include "protocol/report.hpp"

#include <array>

namespace actors {

std::string_view to_string(fault kind) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"mismatch", "departed", "deadlock", "failed", "lost", "timeout"});
  return names.at(static_cast<std::size_t>(kind));
}

group_error::group_error(std::shared_ptr<const detail::verdict> verdict)
    : error(detail::report_text(*verdict)), verdict_(std::move(verdict)) {}

fault group_error::kind() const noexcept {
  return verdict_->kind;
}

const std::vector<int>& group_error::suspects() const noexcept {
  return verdict_->suspects;
}

const std::vector<int>& group_error::absent() const noexcept {
  return verdict_->absent;
}

std::exception_ptr group_error::cause() const noexcept {
  return verdict_->cause;
}

std::string group_error::json() const {
  return detail::report_json(*verdict_);
}

std::shared_ptr<const detail::verdict> detail::verdict::in(const std::exception_ptr& thrown) {
  try {
    if (thrown)
      std::rethrow_exception(thrown);
  } catch (const group_error& error) {
    return of(error);
  } catch (...) {
    return nullptr;
  }
  return nullptr;
}

std::exception_ptr detail::exception_for(std::shared_ptr<const verdict> outcome) {
  if (outcome->is_cancellation())
    return std::make_exception_ptr(cancelled_error{std::move(outcome)});
  return std::make_exception_ptr(group_error{std::move(outcome)});
}

} // namespace actors
