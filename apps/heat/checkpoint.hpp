#pragma once

#include "field.hpp"

#include <cstdio>
#include <span>

namespace heat {

/// How far a run has come.
struct progress {
  grid_size size;
  std::uint64_t step = 0;
  double rate = 0;
};

/// All that is needed to go on, on any number of ranks. docs/heat.md gives the file's format.
struct checkpoint {
  progress reached;
  std::vector<double> cells;
};

/// Replaces the file `path` atomically.
void write_checkpoint(const std::string& path, const progress& reached,
                      std::span<const double> cells);

/// Throws `input_error` unless `file` holds a whole and intact checkpoint. It allocates in step
/// with what it reads, whatever the header claims.
checkpoint read_checkpoint(std::FILE* file, const std::string& name);

} // namespace heat
