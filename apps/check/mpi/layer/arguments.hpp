#pragma once

// Gives an intercepted call's arguments their types.

#include "intercepted_call.hpp"

#include <mpi.h>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace check {

/// An `int`, or in a large form an MPI_Count.
using element_count = std::int64_t;

/// An array of such.
struct count_array {
  const void* first;
  bool is_large;

  element_count operator[](std::size_t at) const {
    return is_large ? static_cast<const MPI_Count*>(first)[at] : static_cast<const int*>(first)[at];
  }
};

template <class T>
T argument(const intercepted_call& call, std::size_t at) {
  word value = call.arguments[at];
  if constexpr (std::is_same_v<T, count_array>)
    return {argument<const void*>(call, at), call.is_large};
  else if constexpr (std::is_same_v<T, element_count>)
    return call.is_large ? static_cast<T>(value) : static_cast<int>(value);
  else if constexpr (std::is_pointer_v<T>)
    return reinterpret_cast<T>(value); // NOLINT(performance-no-int-to-ptr)
  else
    return static_cast<T>(value);
}

/// Calls `function` with `first` and as many of the call's arguments as it takes.
template <class Result, class First, class... Parameters>
Result with_arguments(Result (*function)(First&, Parameters...), std::type_identity_t<First>& first,
                      const intercepted_call& call) {
  return [&]<std::size_t... At>(std::index_sequence<At...>) {
    return function(first, argument<Parameters>(call, At)...);
  }(std::index_sequence_for<Parameters...>{});
}

/// How many of a call's arguments `function` takes.
template <class Result, class First, class... Parameters>
constexpr std::size_t argument_count(Result (*)(First&, Parameters...)) {
  return sizeof...(Parameters);
}

/// Makes a wrapper of a function that takes the call and its first arguments.
template <auto Function>
int typed(const intercepted_call& call) {
  return with_arguments(Function, call, call);
}

/// Whether MPI can be asked about a handle of the kind of `null` without raising an error.
template <class Handle>
bool looks_valid(Handle handle, Handle null) {
  if constexpr (std::is_pointer_v<Handle>) {
    return handle != nullptr && handle != null;
  } else {
    // MPICH's top two bits are 0 only in a null handle, and the next four give the kind.
    auto bits = static_cast<unsigned>(handle);
    return bits >> 30 != 0 && (bits & 0x3c00'0000U) == static_cast<unsigned>(null);
  }
}

} // namespace check
