// `actors check`: becomes the program, with the library preloaded that finds its MPI.

#include "check/mpi/start_notice.hpp"
#include "children.hpp"
#include "commands.hpp"
#include "executable.hpp"

#include <array>
#include <cstdio>

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace command {

namespace {

/// Puts `item` at the end of a variable's list.
void append_to(const char* variable, const std::string& item) {
  const char* old = std::getenv(variable);
  setenv(variable, (old != nullptr && *old != '\0' ? old + (":" + item) : item).c_str(), 1);
}

void preload_checks() {
  std::filesystem::path library = (std::filesystem::canonical("/proc/self/exe").parent_path() /
                                   ACTORS_CHECK_FOLDER / "libactors-check.so")
                                      .lexically_normal();
  if (!exists(library))
    throw std::runtime_error{"this build cannot check MPI programs: there is no " +
                             library.string()};
  if (library.string().find_first_of(":;") != std::string::npos)
    throw std::runtime_error{"cannot preload " + library.string() +
                             ", whose path has a colon or a semicolon"};
  // A space ends a path in LD_PRELOAD, but not in LD_LIBRARY_PATH.
  if (library.string().find(' ') != std::string::npos) {
    append_to("LD_LIBRARY_PATH", library.parent_path());
    library = library.filename();
  }
  // A profiler that comes earlier calls PMPI, where the checks then are.
  append_to("LD_PRELOAD", library);
  // AddressSanitizer otherwise refuses to start after a preloaded library.
  append_to("ASAN_OPTIONS", "verify_asan_link_order=0");
}

/// A script can lose LD_PRELOAD or start a static program. So another process waits to hear that
/// MPI was found, and speaks up if this one ends first.
void watch_for_start(const std::string& program) {
  auto own_end = static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0));
  // Linux before 5.3
  if (own_end < 0)
    return;
  int notices = checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
  sockaddr_un address{AF_UNIX, {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  // With no name given, the kernel picks an abstract one.
  checked(bind(notices, generic, sizeof address.sun_family), "name a socket");
  checked(getsockname(notices, generic, &length), "name a socket");
  setenv(::check::notice_variable, address.sun_path + 1, 1);

  // It is a grandchild, so that the program does not find it among its children.
  if (pid_t child = checked(fork(), "start a process"); child != 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  if (fork() == 0) {
    std::array watched{pollfd{notices, POLLIN, 0}, pollfd{own_end, POLLIN, 0}};
    if (poll(watched.data(), watched.size(), -1) > 0 && watched[0].revents == 0)
      std::fprintf(stderr,
                   "actors check: nothing was checked: %s ended without calling MPI_Init of a "
                   "shared MPI library, or it dropped LD_PRELOAD\n",
                   program.c_str());
  }
  _exit(0);
}

} // namespace

void check(const check_request& asked) {
  const std::string& program = asked.words.front();
  std::filesystem::path file = find_executable(program);
  if (executable_traits traits = inspect_executable(file); traits.is_static || traits.contains_mpi)
    throw std::runtime_error{"cannot check " + program + ": " +
                             (traits.is_static ? "it" : "its MPI") +
                             " is linked statically. Link it with a shared MPI library"};
  preload_checks();
  if (asked.waits_for_agreement)
    setenv("ACTORS_WAIT_FOR_AGREEMENT", "1", 1);
  if (!asked.mpi.empty())
    setenv("ACTORS_CHECK_MPI", asked.mpi.c_str(), 1);
  watch_for_start(program);

  std::vector<std::string> copies = asked.words;
  std::vector<char*> argv(copies.size() + 1);
  for (std::size_t at = 0; at < copies.size(); ++at)
    argv[at] = copies[at].data();
  execvp(file.c_str(), argv.data());
  int failure = errno;
  ::check::send_start_notice();
  throw std::system_error{failure, std::generic_category(), "cannot run " + program};
}

} // namespace command
