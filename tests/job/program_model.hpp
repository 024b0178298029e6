#pragma once

// Random programs, and a sequential model of how they end. The model shares no code with the judge.

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace model {

enum class action : std::uint8_t { barrier, all_reduce, broadcast, all_gather, scan, send, recv };

struct call {
  action what = action::barrier;
  int communicator = 0;
  /// The root or the other end, as a world rank.
  int peer = 0;
  int tag = 0;
  std::size_t count = 0;
  std::string label;
  /// How many of the rank's later calls start before it waits for this one; 0 if it blocks.
  std::size_t lag = 0;
  /// Sets the data, and is not seen by the library.
  int salt = 0;

  bool is_transfer() const { return what >= action::send; }
};

struct program {
  /// The world ranks of each communicator, ascending. The first is the world.
  std::vector<std::vector<int>> communicators;
  /// By rank.
  std::vector<std::vector<call>> calls;
};

/// A correct program: all ranks follow one order of calls.
program generate(std::mt19937_64& random);

/// Changes, drops, adds or swaps one call of one rank, and returns that rank.
int mutate(program& subject, std::mt19937_64& random);

struct instruction {
  bool is_wait = false;
  std::size_t call = 0;
};

/// The order in which a rank starts and waits for its calls.
std::vector<instruction> instructions_of(const std::vector<call>& calls);

enum class ending : std::uint8_t { completes, names_culprit_alone, names_several };

/// How `subject` must end if `culprit` is the rank that was mutated.
ending predict(const program& subject, int culprit);

} // namespace model
