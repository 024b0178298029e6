#pragma once

// Type signatures: the sequence of basic types that a datatype holds, whatever its layout.

#include "layer/arguments.hpp"

#include <optional>

namespace check {

/// What reports and comparisons need of one datatype.
struct type_signature {
  /// A basic type's name, or several in braces. It lasts for ever.
  const char* name;
  /// How many of `name` it holds.
  std::uint64_t repeats;
  std::uint64_t bytes;
  std::uint64_t basic_elements;
  /// Equal for two types if both repeat one sequence. It is 0 if the type matches any, as
  /// MPI_PACKED does. With the bytes, this decides whether two messages match.
  std::uint64_t pattern;
};

/// Nothing if the handle is not valid.
std::optional<type_signature> signature_of(MPI_Datatype type);

} // namespace check
