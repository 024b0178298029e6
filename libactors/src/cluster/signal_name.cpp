#include "cluster/signal_name.hpp"

#include <fmt/format.h>

#include <array>
#include <csignal>

namespace actors::detail {

// The C library has these names only from glibc 2.32.
std::string signal_text(int signal) {
  static constexpr auto fatal_signals = std::to_array<std::pair<int, const char*>>({
      {SIGHUP, "SIGHUP"},       {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"},
      {SIGILL, "SIGILL"},       {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"},
      {SIGBUS, "SIGBUS"},       {SIGFPE, "SIGFPE"},   {SIGKILL, "SIGKILL"},
      {SIGUSR1, "SIGUSR1"},     {SIGSEGV, "SIGSEGV"}, {SIGUSR2, "SIGUSR2"},
      {SIGPIPE, "SIGPIPE"},     {SIGALRM, "SIGALRM"}, {SIGTERM, "SIGTERM"},
      {SIGSTKFLT, "SIGSTKFLT"}, {SIGXCPU, "SIGXCPU"}, {SIGXFSZ, "SIGXFSZ"},
      {SIGVTALRM, "SIGVTALRM"}, {SIGPROF, "SIGPROF"}, {SIGIO, "SIGIO"},
      {SIGPWR, "SIGPWR"},       {SIGSYS, "SIGSYS"},
  });
  for (auto [number, name] : fatal_signals)
    if (number == signal)
      return fmt::format("signal {} ({})", signal, name);
  return fmt::format("signal {}", signal);
}

} // namespace actors::detail
