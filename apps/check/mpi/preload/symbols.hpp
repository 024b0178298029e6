#pragma once

// The process's symbols, as they would be without this library.

#include <dlfcn.h>

namespace check {

/// The library that an address is in. It is all null if there is none.
Dl_info library_of(const void* address);

/// This library.
Dl_info own_library();

/// What a name would stand for, or null.
void* find_symbol(const char* name);

/// mpi4py learns which functions its MPI has from weak references, and this library defines them
/// all. This sets those back to null that would have been, in the libraries loaded so far.
void restore_weak_references();

} // namespace check
