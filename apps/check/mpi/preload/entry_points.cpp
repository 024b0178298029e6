// The functions of MPI that `actors check` intercepts, in all their spellings.
//
// This library is preloaded into every process that the command starts, shells included. So it
// needs nothing but libc, and loads a layer only when MPI is called.

#include "preload/dispatch.hpp"

using check::word;

// NOLINTBEGIN(bugprone-macro-parentheses, misc-use-internal-linkage, readability-identifier-naming)
#define ENTRY(symbol, name)                                                                        \
  extern "C" [[gnu::visibility("default")]] int symbol(word a, word b, word c, word d, word e,     \
                                                       word f, word g, word h, word i, word j,     \
                                                       word k, word l, word m) {                   \
    static constinit check::entry_point entry{#symbol, "MPI_" #name};                              \
    check::intercepted_call call{nullptr,                                                          \
                                 false,                                                            \
                                 __builtin_return_address(0),                                      \
                                 nullptr,                                                          \
                                 {a, b, c, d, e, f, g, h, i, j, k, l, m}};                         \
    return check::dispatch(entry, call);                                                           \
  }

#define C_CALL(name) ENTRY(MPI_##name, name) ENTRY(PMPI_##name, name)

// Fortran's entries serve only to learn the caller.
#define CALL(name, lower) C_CALL(name) ENTRY(mpi_##lower##_, name) ENTRY(mpi_##lower##_f08_, name)

// A call with a buffer and a count, which has a large form.
#define DATA_CALL(name, lower)                                                                     \
  CALL(name, lower)                                                                                \
  ENTRY(MPI_##name##_c, name)                                                                      \
  ENTRY(mpi_##lower##_f08ts_, name)                                                                \
  ENTRY(mpi_##lower##_f08ts_large_, name)

// Open MPI 4 has the persistent collectives as extensions.
#define EXTENSION(name) ENTRY(MPIX_##name, name) ENTRY(PMPIX_##name, name)

#define COLLECTIVE(name, lower)                                                                    \
  DATA_CALL(name, lower)                                                                           \
  DATA_CALL(I##lower, i##lower)                                                                    \
  DATA_CALL(name##_init, lower##_init)                                                             \
  EXTENSION(name##_init)

// clang-format off
CALL(Init, init) CALL(Init_thread, init_thread) CALL(Finalize, finalize) CALL(Abort, abort)
C_CALL(Comm_set_errhandler) C_CALL(Comm_get_errhandler) C_CALL(Errhandler_set)
C_CALL(Errhandler_get) C_CALL(Comm_set_name) C_CALL(Type_free)

CALL(Barrier, barrier) CALL(Ibarrier, ibarrier) CALL(Barrier_init, barrier_init)
EXTENSION(Barrier_init)
COLLECTIVE(Bcast, bcast) COLLECTIVE(Reduce, reduce) COLLECTIVE(Allreduce, allreduce)
COLLECTIVE(Scan, scan) COLLECTIVE(Exscan, exscan) COLLECTIVE(Reduce_scatter, reduce_scatter)
COLLECTIVE(Reduce_scatter_block, reduce_scatter_block) COLLECTIVE(Gather, gather)
COLLECTIVE(Gatherv, gatherv) COLLECTIVE(Scatter, scatter) COLLECTIVE(Scatterv, scatterv)
COLLECTIVE(Allgather, allgather) COLLECTIVE(Allgatherv, allgatherv) COLLECTIVE(Alltoall, alltoall)
COLLECTIVE(Alltoallv, alltoallv) COLLECTIVE(Alltoallw, alltoallw)
COLLECTIVE(Neighbor_allgather, neighbor_allgather)
COLLECTIVE(Neighbor_allgatherv, neighbor_allgatherv)
COLLECTIVE(Neighbor_alltoall, neighbor_alltoall) COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv)
COLLECTIVE(Neighbor_alltoallw, neighbor_alltoallw)

CALL(Comm_dup, comm_dup) CALL(Comm_dup_with_info, comm_dup_with_info) CALL(Comm_idup, comm_idup)
CALL(Comm_idup_with_info, comm_idup_with_info) CALL(Comm_split, comm_split)
CALL(Comm_split_type, comm_split_type) CALL(Comm_create, comm_create)
CALL(Comm_create_group, comm_create_group) CALL(Comm_create_from_group, comm_create_from_group)
CALL(Cart_create, cart_create) CALL(Cart_sub, cart_sub) CALL(Graph_create, graph_create)
CALL(Dist_graph_create, dist_graph_create)
CALL(Dist_graph_create_adjacent, dist_graph_create_adjacent)
CALL(Intercomm_create, intercomm_create) CALL(Intercomm_merge, intercomm_merge)
CALL(Comm_free, comm_free) CALL(Comm_disconnect, comm_disconnect)

CALL(Wait, wait) CALL(Waitall, waitall) CALL(Waitany, waitany) CALL(Waitsome, waitsome)
C_CALL(Test) C_CALL(Testall) C_CALL(Testany) C_CALL(Testsome) C_CALL(Request_free)

// The rest are not checked. They can block, so a late rank may be in one.
DATA_CALL(Send, send) DATA_CALL(Ssend, ssend) DATA_CALL(Rsend, rsend) DATA_CALL(Recv, recv)
DATA_CALL(Mrecv, mrecv) DATA_CALL(Sendrecv, sendrecv) DATA_CALL(Sendrecv_replace, sendrecv_replace)
CALL(Probe, probe) CALL(Mprobe, mprobe) CALL(Buffer_detach, buffer_detach)
CALL(Comm_accept, comm_accept) CALL(Comm_connect, comm_connect) CALL(Comm_join, comm_join)
CALL(Comm_spawn, comm_spawn) CALL(Comm_spawn_multiple, comm_spawn_multiple)
CALL(Intercomm_create_from_groups, intercomm_create_from_groups)
DATA_CALL(Win_create, win_create) DATA_CALL(Win_allocate, win_allocate)
DATA_CALL(Win_allocate_shared, win_allocate_shared)
CALL(Win_create_dynamic, win_create_dynamic) CALL(Win_free, win_free) CALL(Win_fence, win_fence)
CALL(Win_start, win_start) CALL(Win_complete, win_complete) CALL(Win_wait, win_wait)
CALL(Win_lock, win_lock) CALL(Win_lock_all, win_lock_all) CALL(Win_unlock, win_unlock)
CALL(Win_unlock_all, win_unlock_all) CALL(Win_flush, win_flush) CALL(Win_flush_all, win_flush_all)
CALL(Win_flush_local, win_flush_local) CALL(Win_flush_local_all, win_flush_local_all)
CALL(File_open, file_open) CALL(File_close, file_close) CALL(File_sync, file_sync)
CALL(File_set_view, file_set_view) CALL(File_set_size, file_set_size)
CALL(File_set_info, file_set_info) CALL(File_set_atomicity, file_set_atomicity)
CALL(File_preallocate, file_preallocate) CALL(File_seek_shared, file_seek_shared)

#define FILE_ACCESS(how) \
  DATA_CALL(File_read##how, file_read##how) DATA_CALL(File_write##how, file_write##how)
FILE_ACCESS() FILE_ACCESS(_at) FILE_ACCESS(_shared) FILE_ACCESS(_ordered) FILE_ACCESS(_all)
FILE_ACCESS(_at_all) FILE_ACCESS(_ordered_begin) FILE_ACCESS(_all_begin) FILE_ACCESS(_at_all_begin)
    // clang-format on
    // NOLINTEND(bugprone-macro-parentheses, misc-use-internal-linkage,
    // readability-identifier-naming)
