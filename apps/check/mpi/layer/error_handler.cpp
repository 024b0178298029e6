#include "layer/error_handler.hpp"

#include "layer/arguments.hpp"
#include "layer/checks.hpp"
#include "layer/job.hpp"
#include "layer/wrappers.hpp"

#include <cstdarg>

#include <dlfcn.h>

namespace check {

namespace {

MPI_Errhandler stand_in = MPI_ERRHANDLER_NULL;
MPI_Comm with_fatal_errors = MPI_COMM_NULL;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type
void on_fatal_error(MPI_Comm* handle, int* code, ...) {
  unseen_calls scope;
  abandon_checks();
#ifdef OPEN_MPI
  // Open MPI's message names the function that is passed after the code.
  if (void* fatal = dlsym(RTLD_DEFAULT, "ompi_mpi_errors_are_fatal_comm_handler")) {
    va_list more;
    va_start(more, code);
    const char* function = va_arg(more, const char*);
    va_end(more);
    reinterpret_cast<MPI_Comm_errhandler_function*>(fatal)(handle, code, function, nullptr);
  }
#else
  // With threads, MPICH holds its lock here. It is then handed the error in the way that its ROMIO
  // uses, which adds 128 to the exit status.
  int threading = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&threading);
  void* make = dlsym(RTLD_DEFAULT, "MPIR_Err_create_code");
  void* raise = dlsym(RTLD_DEFAULT, "MPIR_Err_return_comm");
  if (threading == MPI_THREAD_MULTIPLE && make != nullptr && raise != nullptr) {
    using maker = int(int, int, const char*, int, int, const char*, const char*, ...);
    constexpr int is_fatal = 1;
    constexpr const char* where = "MPI_ERRORS_ARE_FATAL";
    reinterpret_cast<int (*)(void*, const char*, int)>(raise)(
        nullptr, where,
        reinterpret_cast<maker*>(make)(*code, is_fatal, where, 0, MPI_ERR_OTHER, "**fail",
                                       nullptr));
  }
#endif
  PMPI_Comm_set_errhandler(*handle, MPI_ERRORS_ARE_FATAL);
  PMPI_Comm_call_errhandler(*handle, *code);
}

int set_handler(const intercepted_call& call, MPI_Comm handle, MPI_Errhandler handler) {
  if (handler != MPI_ERRORS_ARE_FATAL || !is_checking())
    return call.proceed();
  return PMPI_Comm_set_errhandler(handle, stand_in);
}

int get_handler(const intercepted_call& call, MPI_Comm, MPI_Errhandler* handler) {
  int result = call.proceed();
  if (result != MPI_SUCCESS || *handler != stand_in || with_fatal_errors == MPI_COMM_NULL)
    return result;
  // The program will free what it gets, so that must be a reference that MPI has counted.
  PMPI_Errhandler_free(handler);
  return PMPI_Comm_get_errhandler(with_fatal_errors, handler);
}

} // namespace

void replace_error_handler(MPI_Comm untouched) {
  PMPI_Comm_create_errhandler(on_fatal_error, &stand_in);
  for (MPI_Comm handle : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI_Comm_get_errhandler(handle, &handler);
    if (handler == MPI_ERRORS_ARE_FATAL)
      PMPI_Comm_set_errhandler(handle, stand_in);
    PMPI_Errhandler_free(&handler);
  }
  PMPI_Comm_set_errhandler(untouched, MPI_ERRORS_ARE_FATAL);
  with_fatal_errors = untouched;
}

void forget_error_handler() {
  with_fatal_errors = MPI_COMM_NULL;
  PMPI_Errhandler_free(&stand_in);
}

wrapper error_handler_wrapper(std::string_view name) {
  return find_among(name, {{"MPI_Comm_set_errhandler", typed<set_handler>},
                           {"MPI_Errhandler_set", typed<set_handler>},
                           {"MPI_Comm_get_errhandler", typed<get_handler>},
                           {"MPI_Errhandler_get", typed<get_handler>}});
}

} // namespace check
