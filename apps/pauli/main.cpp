#include "cli/command_line.hpp"
#include "cli/job.hpp"
#include "cli/report.hpp"

#include <cerrno>
#include <cstdio>
#include <exception>
#include <new>
#include <system_error>

namespace {

constexpr int failure = 1;
constexpr int bad_usage = 2;

void run(int argc, const char* const* argv) {
  std::optional<pauli::settings> chosen = pauli::read_command_line(argc, argv);
  if (!chosen)
    return;
  std::optional<pauli::report> done = pauli::run_job(*chosen);
  if (!done)
    return;
  std::string text = chosen->format == pauli::output_format::json ? as_json(*done) : as_text(*done);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot write the result"};
}

} // namespace

int main(int argc, char** argv) {
  try {
    run(argc, argv);
    return 0;
  } catch (const pauli::command_line_error& error) {
    std::fprintf(stderr, "actors-pauli: %s\nSee actors-pauli --help.\n", error.what());
    return bad_usage;
  } catch (const std::bad_alloc&) {
    std::fputs("actors-pauli: out of memory; raise --cutoff or set --max-terms\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "actors-pauli: %s\n", error.what());
  }
  return failure;
}
