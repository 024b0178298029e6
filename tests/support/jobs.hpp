#pragma once

#include "support/placements.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

namespace support {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

using ranks = std::vector<int>;

/// A body that needs nothing but the world. Taking it as a `std::function` keeps the build short.
using world_body = std::function<void(actors::communicator& world)>;

actors::options job_of(int size, actors::transport_kind transport = actors::transport_kind::shared);

void run_world(const actors::options& options, const world_body& body);

/// Calls `test` with the options of a job of each size on each transport.
void each_job(std::initializer_list<int> sizes, const std::function<void(actors::options)>& test);

enum class fold_order : std::uint8_t { any, by_rank };

/// Runs `body` in a job of each size on each transport. Its ranks must share nothing.
void run_everywhere(std::initializer_list<int> sizes, const world_body& body,
                    fold_order order = fold_order::any);

/// Runs `work` as under `INFO(note)`. A rank must use this instead: when an exception leaves an
/// `INFO`, doctest writes to a list that all threads share, without a lock.
void with_note(const std::string& note, const std::function<void()>& work);

/// Such as "rank 2 of 5".
std::string rank_in(const actors::communicator& group);

/// The verdict that `work` throws. The test fails if there is none.
actors::group_error verdict_in(const std::function<void()>& work);

/// The verdict that `run` throws for `body`.
actors::group_error verdict_of(const actors::options& options, const world_body& body);

/// Returns once the library has seen `length` pass.
void outlast(std::chrono::milliseconds length);

/// The message of the `usage_error` that `work` throws, or "no usage_error".
std::string refusal_of(const std::function<void()>& work);

/// For `CHECK(text == holds("part"))`, which shows the text when it fails.
inline doctest::Contains holds(const std::string& part) {
  return doctest::Contains{part.c_str()};
}

inline doctest::String text(const std::string& content) {
  return content.c_str();
}

} // namespace support

template <>
struct doctest::StringMaker<std::vector<int>> {
  static String convert(const std::vector<int>& numbers) {
    std::string all;
    for (int each : numbers)
      all += (all.empty() ? "" : ", ") + std::to_string(each);
    return ("{" + all + "}").c_str();
  }
};
