#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace bench {

enum class operation : std::uint8_t {
  barrier,
  broadcast,
  reduce,
  all_reduce,
  all_gather,
  reduce_scatter,
  gather,
  scatter,
  all_to_all,
  exchange,
  scan,
  exclusive_scan,
  ping_pong,
};

inline constexpr auto operation_names = std::to_array<std::string_view>(
    {"barrier", "broadcast", "reduce", "all_reduce", "all_gather", "reduce_scatter", "gather",
     "scatter", "all_to_all", "exchange", "scan", "exclusive_scan", "ping_pong"});

/// Whether a rank's input has a part for each rank.
constexpr bool gives_to_each(operation what) {
  return what == operation::reduce_scatter || what == operation::scatter ||
         what == operation::all_to_all || what == operation::exchange;
}

/// Whether its output has a part from each rank.
constexpr bool takes_from_each(operation what) {
  return what == operation::all_gather || what == operation::gather ||
         what == operation::all_to_all || what == operation::exchange;
}

/// One timed loop. It goes to the workers as bytes.
struct trial {
  operation what = operation::barrier;
  /// Whether each rank writes its input before each call and reads its result after it, as a real
  /// program does.
  bool touches_data = true;
  /// The doubles that one rank gives to another.
  std::uint64_t count = 0;
  std::uint64_t calls = 1;
};

struct sample {
  double seconds_per_call = 0;
  bool is_correct = true;
};

/// The sample of a whole job from those of two of its ranks.
constexpr sample slower(const sample& a, const sample& b) {
  return {a.seconds_per_call > b.seconds_per_call ? a.seconds_per_call : b.seconds_per_call,
          a.is_correct && b.is_correct};
}

} // namespace bench
