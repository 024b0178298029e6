#pragma once

#include "actors/error.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace actors {

/// How much memory all the ranks that share a host or a GPU may use together.
class ACTORS_EXPORT budget {
public:
  /// The automatic budget: 80% of what is available.
  budget() = default;

  /// A fixed budget.
  /// @param count Its bytes.
  /// @throws usage_error if `count` is 0.
  static budget bytes(std::uint64_t count);

  /// A share of the whole memory.
  /// @param percent Above 0 and at most 100.
  /// @throws usage_error if it is not.
  static budget percent_of_total(double percent);

  /// A share of the memory that is not in use.
  /// @copydetails percent_of_total
  static budget percent_of_available(double percent);

  /// Reads a budget.
  /// @param text `auto`, `8GiB`, `512 MB`, `50%`, `50% of available` or the like.
  /// @throws usage_error with the cause, if it is none of these.
  static budget parse(std::string_view text);

  /// Text that `parse` turns back into this budget.
  std::string to_string() const;

  /// The budget in bytes.
  /// @param total The bytes that the memory has.
  /// @param available Those that are not in use.
  std::uint64_t resolve(std::uint64_t total, std::uint64_t available) const;

  friend bool operator==(const budget&, const budget&) = default;

private:
  enum class basis : std::uint8_t { automatic, bytes, total, available };

  basis basis_ = basis::automatic;
  std::uint64_t bytes_ = 0;
  double percent_ = 0;
};

/// One rank's account of one memory, in bytes.
struct memory_usage {
  /// The rank's share of the budget.
  std::uint64_t limit = 0;
  /// What is in use now.
  std::uint64_t used = 0;
  /// The most that was ever in use at once.
  std::uint64_t peak = 0;
};

/// A refusal to go over a budget, or a memory that is full.
class ACTORS_EXPORT memory_error : public error {
public:
  /// Makes the error.
  /// @param message Its `what()`.
  /// @param need The bytes that were asked for.
  /// @param usage The account at that time.
  memory_error(const std::string& message, std::uint64_t need, const memory_usage& usage)
      : error(message), need_(need), usage_(usage) {}

  /// The bytes that were asked for.
  std::uint64_t need() const noexcept { return need_; }

  /// The account at that time.
  const memory_usage& usage() const noexcept { return usage_; }

private:
  std::uint64_t need_;
  memory_usage usage_;
};

/// Work that can be done a chunk of items at a time.
struct workload {
  /// Its name in the report.
  std::string name;
  /// How many items there are in all.
  std::uint64_t items = 0;
  /// What each item of a chunk takes.
  std::uint64_t bytes_per_item = 0;
  /// What a chunk takes whatever its size.
  std::uint64_t fixed_bytes = 0;
};

/// How a workload fits into what is left of a budget.
struct chunk_plan {
  /// The items in each chunk. The last one may have fewer.
  std::uint64_t chunk_items = 0;
  /// How many chunks there are.
  std::uint64_t chunks = 0;
  /// What one chunk takes, with the fixed bytes.
  std::uint64_t bytes = 0;
};

} // namespace actors
