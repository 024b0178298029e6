#pragma once

#include "common/job_settings.hpp"
#include "solver.hpp"

#include <optional>
#include <string>

namespace heat {

inline constexpr grid_size default_size{512, 512};
inline constexpr double default_rate = 0.2;

/// What the command line asks for. An empty path is none.
struct settings {
  std::optional<grid_size> size;
  std::optional<double> rate;
  pattern shown = pattern::discs;
  std::string image_path;
  /// The step to stop at.
  std::uint64_t steps = 500;

  std::string output_path;
  app::checkpoint_settings checkpoints;
  std::uint64_t checkpoint_every = 1000;

  app::job_settings job;
  std::optional<halo_timing> timing;
  std::optional<std::size_t> depth;
  std::optional<int> rank_out_of_step;
};

} // namespace heat
