#pragma once

#include "actors/detail/export.hpp"

#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace actors {

namespace detail {
struct verdict;
} // namespace detail

/// The base of all that the library throws.
class ACTORS_EXPORT error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A mistake that one rank can see alone. Nothing was announced, and the communicator still works.
class ACTORS_EXPORT usage_error : public error {
public:
  using error::error;
};

/// The kinds of verdict.
enum class fault : std::uint8_t {
  /// Ranks made different calls at one point.
  mismatch,
  /// Some ranks returned while others call.
  departed,
  /// Ranks wait for each other in a cycle.
  deadlock,
  /// A rank threw or broke a rule.
  failed,
  /// A process died or a host stopped answering.
  lost,
  /// A live rank did not arrive in time.
  timeout,
};

/// The name of a kind of verdict, such as `mismatch`.
/// @param kind The kind.
ACTORS_EXPORT std::string_view to_string(fault kind);

/// A verdict on the job, the same on every rank that it affects. `what()` is its report.
class ACTORS_EXPORT group_error : public error {
public:
  /// @private
  explicit group_error(std::shared_ptr<const detail::verdict> verdict);

  /// What went wrong.
  fault kind() const noexcept;

  /// The world ranks at fault, ascending.
  const std::vector<int>& suspects() const noexcept;

  /// The world ranks that had not arrived when the verdict was given, ascending.
  const std::vector<int>& absent() const noexcept;

  /// What a failed rank of this process threw, or null.
  std::exception_ptr cause() const noexcept;

  /// The report with the ranks' histories, as the JSON that `actors explain` reads.
  std::string json() const;

private:
  friend struct detail::verdict;

  std::shared_ptr<const detail::verdict> verdict_;
};

/// The group was cancelled or destroyed. Its kind is `failed`, and it has no suspects.
class ACTORS_EXPORT cancelled_error : public group_error {
public:
  using group_error::group_error;
};

} // namespace actors
