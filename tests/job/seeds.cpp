#include "job/seeds.hpp"

#include "support/jobs.hpp"

#include <mutex>
#include <thread>

namespace property {

namespace {

std::uint64_t setting(const char* variable, std::uint64_t fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::stoull(value) : fallback;
}

} // namespace

std::uint64_t program_count() {
  return setting("ACTORS_TEST_PROGRAMS", 400);
}

std::map<std::string, int> try_seeds(std::uint64_t count,
                                     const std::function<std::string(std::uint64_t)>& try_seed) {
  // Jobs run side by side because each spends most of its time waiting to be judged.
  constexpr int jobs_at_once = 4;
  std::uint64_t first = setting("ACTORS_TEST_SEED", 1);
  std::atomic<std::uint64_t> taken = 0;
  std::mutex mutex;
  std::map<std::string, int> endings;
  {
    std::array<std::jthread, jobs_at_once> threads;
    for (std::jthread& each : threads) {
      each = std::jthread{[&] {
        for (std::uint64_t next = taken++; next < count; next = taken++) {
          std::string ending = try_seed(first + next);
          std::scoped_lock lock{mutex};
          ++endings[ending];
        }
      }};
    }
  }
  for (const auto& [ending, times] : endings)
    MESSAGE(times, " mutants: ", support::text(ending));
  return endings;
}

} // namespace property
