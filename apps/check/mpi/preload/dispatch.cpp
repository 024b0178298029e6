// A call that leads into MPI's own library goes to the layer. One that leads elsewhere, to a
// Fortran binding or a profiler, is passed on: it comes back as a C call with converted arguments,
// under the name MPI_ or PMPI_, and is checked then.

#include "preload/dispatch.hpp"

#include "preload/loader.hpp"
#include "preload/symbols.hpp"

#include <string_view>

namespace check {

namespace {

/// The program's call of the binding or profiler that this thread is in.
[[gnu::tls_model("initial-exec")]] thread_local const void* outer_caller = nullptr;

untyped_function* resolve(entry_point& entry) {
  void* next = find_symbol(entry.symbol);
  if (next == nullptr)
    refuse("the program calls %s, which its MPI does not have", entry.symbol);
  entry.is_large = std::string_view{entry.symbol}.ends_with("_c");
  bool is_fortran = std::string_view{entry.symbol}.starts_with("mpi_");
  entry.wrap = is_in_mpi(next) && !is_fortran ? find_wrapper(entry.name) : nullptr;
  return entry.next = reinterpret_cast<untyped_function*>(next);
}

} // namespace

int dispatch(entry_point& entry, intercepted_call& call) {
  call.next = entry.next;
  if (call.next == nullptr)
    call.next = resolve(entry);
  call.name = entry.name;
  call.is_large = entry.is_large;
  const void* outer = outer_caller;
  if (outer != nullptr)
    call.caller = outer;
  wrapper wrap = entry.wrap;
  outer_caller = wrap != nullptr ? nullptr : call.caller;
  int result = wrap != nullptr ? wrap(call) : call.proceed();
  outer_caller = outer;
  return result;
}

} // namespace check
