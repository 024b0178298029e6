// The start of the checks in MPI_Init, and their end in MPI_Finalize, MPI_Abort or exit.

#include "layer/job.hpp"

#include "layer/checks.hpp"
#include "layer/communicators.hpp"
#include "layer/error_handler.hpp"
#include "layer/handle_table.hpp"
#include "layer/hash.hpp"
#include "layer/python.hpp"
#include "layer/threads.hpp"
#include "layer/wrappers.hpp"
#include "start_notice.hpp"

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>

#include <dlfcn.h>

namespace check {

namespace {

/// All ranks have just met in MPI_Init, so one that takes longer is not under `actors check`.
constexpr std::chrono::seconds meeting_time{60};

/// The announcer, until it is finished or abandoned.
std::atomic<actors_announcer*> unfinished = nullptr;
pid_t own_process = 0;
/// A copy of MPI_COMM_WORLD, on which no message ever comes.
MPI_Comm own_communicator = MPI_COMM_NULL;

bool has_ended(MPI_Request& request) {
  int answer = 0;
  PMPI_Test(&request, &answer, MPI_STATUS_IGNORE);
  return answer != 0;
}

void await(MPI_Request request) {
  auto deadline = std::chrono::steady_clock::now() + meeting_time;
  while (!has_ended(request)) {
    if (std::chrono::steady_clock::now() > deadline)
      give_up("some ranks did not start their checks within " +
              std::to_string(meeting_time.count()) +
              " s of MPI_Init. Each program of the job must run under `actors check`");
    std::this_thread::yield();
  }
}

int broadcast(void*, char* bytes, std::size_t size) {
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Ibcast(bytes, static_cast<int>(size), MPI_BYTE, 0, MPI_COMM_WORLD, &request);
  await(request);
  return 0;
}

/// Containers on one machine count as several hosts, whatever MPI makes of them.
bool is_on_one_host() {
  std::string host;
  std::getline(std::ifstream{"/proc/sys/kernel/random/boot_id"}, host);
  std::error_code failure;
  for (const char* space : {"/proc/self/ns/net", "/proc/self/ns/pid"})
    host += std::filesystem::read_symlink(space, failure);
  std::array hashes{mix_all(0, host), ~mix_all(0, host)};
  std::array<std::uint64_t, 2> in_any{};
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Iallreduce(hashes.data(), in_any.data(), 2, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD, &request);
  await(request);
  return in_any[0] == ~in_any[1];
}

void progress(void*) {
  // An error handler, for one, may not call back into MPI.
  if (!is_checking())
    return;
  int has_message = 0;
  PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, own_communicator, &has_message, MPI_STATUS_IGNORE);
}

void flush(void*) {
  if (void* flush_fortran = dlsym(RTLD_DEFAULT, "_gfortran_flush_i4"))
    reinterpret_cast<void (*)(const int*)>(flush_fortran)(nullptr);
  flush_python();
}

/// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the latest first. So this comes
/// after the program's callbacks, which may make collectives.
int finish_checks(MPI_Comm, int, void*, void*) {
  actors_depart(announcer.exchange(nullptr));
  // The others may need MPI's progress here to get as far. And a verdict must come before the rest
  // of MPI_Finalize, since Open MPI 4's mpirun can hang if a process ends in there.
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Ibarrier(own_communicator, &request);
  while (!has_ended(request))
    std::this_thread::sleep_for(std::chrono::microseconds{100});
  actors_finish(unfinished.exchange(nullptr));
  forget_error_handler();
  return PMPI_Comm_free(&own_communicator);
}

void start_checks() {
  int threading = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&threading);
  may_calls_overlap = threading == MPI_THREAD_MULTIPLE;
  actors_hooks hooks{nullptr, progress, may_calls_overlap ? list_program_threads : nullptr, nullptr,
                     flush};
  actors_job job{0, 0, is_on_one_host() ? 1 : 0, broadcast, /*handles_exit=*/1};
  PMPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &job.size);
  find_mpi4py();
  own_process = getpid();
  announcer = unfinished = actors_start(&job, &hooks);
  if (announcer == nullptr)
    give_up(actors_last_error());
  track(MPI_COMM_WORLD,
        std::make_unique<communicator>(1, "MPI_COMM_WORLD", members_of(MPI_COMM_WORLD)));
  track(MPI_COMM_SELF, std::make_unique<communicator>(2, "MPI_COMM_SELF", std::vector{job.rank}));

  PMPI_Comm_dup(MPI_COMM_WORLD, &own_communicator);
  replace_error_handler(own_communicator);
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish_checks, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  PMPI_Comm_free_keyval(&key);
}

int initialize(const intercepted_call& call) {
  static std::atomic_flag has_begun;
  if (has_begun.test_and_set())
    return call.proceed();
  send_start_notice();
  unseen_calls scope;
  int result = initialize_noting_threads(call);
  if (result == MPI_SUCCESS)
    start_checks();
  return result;
}

int finalize(const intercepted_call& call) {
  return pass_through(call, nested_calls::program);
}

int abort_job(const intercepted_call& call) {
  abandon_checks();
  return call.proceed();
}

void fail_if_unfinished(int status, void*) {
  actors_announcer* self = unfinished;
  if (self == nullptr || getpid() != own_process)
    return;
  unseen_calls scope;
  actors_fail(
      self, ("exited with the status " + std::to_string(status) + " before MPI_Finalize").c_str());
  // Calls that the others have yet to make can no longer be checked.
  if (status == 0) {
    std::fflush(nullptr);
    _exit(1);
  }
}

/// A handler that is registered as late as this runs after all others, which may call MPI_Finalize.
[[gnu::destructor]] void watch_exit() {
  on_exit(fail_if_unfinished, nullptr);
}

} // namespace

void abandon_checks() {
  if (actors_announcer* self = unfinished.exchange(nullptr))
    actors_abandon(self);
}

wrapper job_wrapper(std::string_view name) {
  return find_among(name, {{"MPI_Init", initialize},
                           {"MPI_Init_thread", initialize},
                           {"MPI_Finalize", finalize},
                           {"MPI_Abort", abort_job}});
}

} // namespace check
