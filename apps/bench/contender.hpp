#pragma once

#include "sample.hpp"

#include <actors/options.hpp>

#include <memory>
#include <string>
#include <vector>

namespace bench {

/// A library, set up for some number of ranks. It uses no core between trials.
class contender {
public:
  virtual ~contender() = default;

  virtual std::string name() const = 0;
  virtual bool is_mpi() const = 0;
  virtual sample run(const trial& plan) = 0;
};

using contenders = std::vector<std::unique_ptr<contender>>;

enum class rank_style : std::uint8_t { blocking, coroutine };

/// libactors in one process, with every default check on. Coroutines run only all_reduce.
std::unique_ptr<contender> start_actors(int ranks, actors::transport_kind transport,
                                        rank_style style);

/// Adds each MPI that the benchmark was built with and whose name holds `wanted`, in any letter
/// case. One that does not start is left out, with a note on standard error.
void start_mpis(int ranks, const std::string& wanted, contenders& all);

} // namespace bench
