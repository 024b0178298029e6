#pragma once

// What the preloaded library, which knows no MPI, hands to the layer that is built for one.

#include <array>
#include <cstdint>
#include <tuple>

namespace check {

/// Every argument of MPI is an integer or a pointer, which the 64-bit ABIs of Linux pass in one
/// register or stack slot. So a call can be passed on without its prototype.
using word = std::uintptr_t;
static_assert(sizeof(word) == 8);

/// It takes as many words as the longest call that is intercepted, Fortran's MPI_Sendrecv.
using untyped_function = int(word, word, word, word, word, word, word, word, word, word, word, word,
                             word);

struct intercepted_call {
  /// Such as "MPI_Bcast", whatever the language and the size of the counts.
  const char* name;
  /// Whether it is a `_c` form, whose counts are MPI_Count.
  bool is_large;
  /// Where it returns to in the program.
  const void* caller;
  /// MPI's own function.
  untyped_function* next;
  /// Those beyond the call's own are junk.
  std::array<word, 13> arguments;

  int proceed() const { return std::apply(next, arguments); }
};

using wrapper = int (*)(const intercepted_call&);

/// The one function that a layer exports. It returns the wrapper for an `intercepted_call::name`.
extern "C" [[gnu::visibility("default")]] wrapper actors_check_wrapper(const char* name);

} // namespace check
