#include "cluster/launcher.hpp"

#include "cluster/ancestors.hpp"
#include "cluster/launcher_store.hpp"
#include "cluster/launcher_variables.hpp"
#include "cluster/signal_name.hpp"
#include "cluster/sockets.hpp"
#include "protocol/text.hpp"
#include "transport/descriptor.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace actors::detail {

namespace {

constexpr int most_processes = 1 << 16;
constexpr std::size_t shortest_secret = 8;

/// Nothing if the launcher does not say.
std::optional<bool> is_on_several_hosts(const launcher_variables& launcher, int processes) {
  if (is_variable_set(launcher.local_processes))
    return variable_number(launcher.local_processes, 1, most_processes) < processes;
  if (is_variable_set(launcher.hosts))
    return variable_number(launcher.hosts, 1, most_processes) > 1;
  return std::nullopt;
}

// MPICH names no job, but all its processes on a host are connected to one proxy.
std::string key_of(const launcher_variables& launcher) {
  std::string key;
  for (const char* name : launcher.names)
    if (std::string text = variable_text(name); !text.empty())
      key += text + "/";
  if (std::string_view{launcher.process} == "PMI_RANK")
    if (std::optional<int> proxy = pmi_server())
      key += std::to_string(*proxy);
  return key.empty() ? fmt::format("children of {}", getppid()) : key;
}

std::string assignment(const char* name) {
  return fmt::format("{}={}", name, printable(variable_text(name)));
}

/// Whether a variable of PMI or PMIx is this launcher's too, and not that of an outer one.
bool is_set_with(const launcher_variables& launcher, const char* rank) {
  return launcher.kind == launcher_kind::mpi &&
         variable_text(rank) == variable_text(launcher.process) &&
         ancestors_sharing(std::array{rank}).size() <=
             ancestors_sharing(std::array{launcher.process}).size();
}

std::function<launcher_store&()> store_of(const launcher_variables& launcher, int process) {
  if (is_variable_set("PMI_FD") && is_set_with(launcher, "PMI_RANK"))
    return [process]() -> launcher_store& { return pmi_store(process); };
  if (is_set_with(launcher, "PMIX_RANK"))
    return pmix_store;
  return nullptr;
}

int job_size(const launcher_variables& launcher) {
  if (launcher.kind != launcher_kind::mpi || is_variable_set(launcher.processes))
    return variable_number(launcher.processes, 1, most_processes);
  std::string cause = "it does not tell the job's size";
  try {
    if (is_set_with(launcher, "PMIX_RANK"))
      return pmix_job_size();
  } catch (const usage_error& failure) {
    cause = failure.what();
  }
  throw usage_error{fmt::format("a launcher has started this process ({}), but {}; set "
                                "ACTORS_PROCESS and ACTORS_PROCESSES to "
                                "join its job, or ACTORS_JOIN=0 to run alone",
                                assignment(launcher.process), cause)};
}

// MASTER_PORT itself is torchrun's or the program's, and the next one often another job's. This one
// is below those that the kernel hands out.
std::string torch_address() {
  constexpr int lowest = 20'000;
  constexpr int span = 10'000;
  int master = variable_number("MASTER_PORT", 0, std::numeric_limits<std::uint16_t>::max());
  return endpoint{variable_text("MASTER_ADDR"),
                  static_cast<std::uint16_t>(lowest + (master + span / 2) % span)}
      .text();
}

/// Decides how the processes of a job that has been given no address are to find process 0.
void choose_way(const launcher_variables& launcher, launch_info& all) {
  std::optional<bool> is_spread = is_on_several_hosts(launcher, all.processes);
  if (all.processes == 1 || is_spread == false)
    return;
  if (launcher.kind == launcher_kind::torch && is_variable_set("MASTER_ADDR") &&
      (is_spread || !all.secret.empty())) {
    if (all.secret.size() < shortest_secret)
      throw usage_error{fmt::format(
          "the job spans several hosts, and torchrun passes on no secret: set ACTORS_SECRET to the "
          "same text of at least {} characters on all",
          shortest_secret)};
    all.address = torch_address();
    return;
  }
  all.store = store_of(launcher, all.process);
  if (!all.store && is_spread)
    throw no_directions(std::string_view{launcher.process} == "SLURM_PROCID"
                            ? "srun has neither --mpi=pmix nor --mpi=pmi2"
                            : "it offers neither PMIx nor PMI_FD");
  if (!all.store && launcher.kind != launcher_kind::actors)
    all.expectation +=
        fmt::format("\n  all are taken to be on this host, since {} is not set",
                    launcher.kind == launcher_kind::torch ? "ACTORS_SECRET" : "ACTORS_ADDRESS");
}

std::shared_ptr<launcher_state> open_launcher_state(int processes) {
  descriptor file{open(variable_text(launcher_state::variable).c_str(), O_RDWR | O_CLOEXEC)};
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0 || facts.st_size != sizeof(launcher_state) ||
      std::cmp_greater(processes, launcher_state::most_processes))
    return nullptr;
  void* memory =
      mmap(nullptr, sizeof(launcher_state), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED)
    return nullptr;
  std::shared_ptr<launcher_state> launcher{
      static_cast<launcher_state*>(memory),
      [](launcher_state* mapped) { munmap(mapped, sizeof(launcher_state)); }};
  return launcher->version == launcher_state::this_version ? launcher : nullptr;
}

launch_info completed(const job_ticket& ticket) {
  launch_info all{ticket};
  all.host = !all.host.empty() ? all.host : variable_text("ACTORS_HOST");
  all.host = !all.host.empty() ? all.host : this_host();
  all.advertised = variable_text("ACTORS_ADVERTISE");
  if (!all.broadcast && !all.address.empty() && all.secret.size() < shortest_secret)
    throw usage_error{fmt::format("a job with an address needs a secret of at least {} characters, "
                                  "the same in all its processes: set ACTORS_SECRET",
                                  shortest_secret)};
  return all;
}

} // namespace

launch_info launch_info_from(const job_ticket& ticket) {
  if (ticket.processes > most_processes || ticket.process < 0 || ticket.process >= ticket.processes)
    throw usage_error{
        fmt::format("options.ticket is for process {} of {}", ticket.process, ticket.processes)};
  if (ticket.processes > 1 && ticket.address.empty() && !ticket.broadcast)
    throw usage_error{"options.ticket needs an address or a broadcast"};
  if (const launcher_variables* launcher = find_launcher())
    take_place(*launcher);
  return completed(ticket);
}

std::optional<launch_info> launch_info_from_variables() {
  const launcher_variables* launcher = find_launcher();
  if (launcher == nullptr)
    return std::nullopt;
  int processes = job_size(*launcher);
  launch_info all = completed({.process = variable_number(launcher->process, 0, processes - 1),
                               .processes = processes,
                               .address = variable_text("ACTORS_ADDRESS"),
                               .secret = variable_text("ACTORS_SECRET")});
  take_place(*launcher);
  all.key = key_of(*launcher);
  if (launcher->kind == launcher_kind::actors)
    all.launcher = open_launcher_state(processes);
  all.expectation = fmt::format(
      "\n  {} processes are expected because of {} and {}; ACTORS_JOIN=0 runs a program alone",
      processes, assignment(launcher->process),
      is_variable_set(launcher->processes) ? assignment(launcher->processes) : "PMIx");
  if (all.address.empty())
    choose_way(*launcher, all);
  return all;
}

bool is_one_of_several() {
  const launcher_variables* launcher = find_launcher();
  return launcher != nullptr && variable_text(launcher->processes) != "1";
}

usage_error no_directions(std::string_view cause) {
  return usage_error{fmt::format(
      "the launcher cannot pass the job's address between hosts: {}; without that, all processes "
      "need ACTORS_ADDRESS, the host:port of process 0, and ACTORS_SECRET",
      cause)};
}

std::string this_host() {
  std::string boot;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot;
  std::array<char, 256> name{};
  if (boot.empty() && gethostname(name.data(), name.size() - 1) == 0)
    boot = name.data();
  std::error_code unknown;
  return boot + std::filesystem::read_symlink("/proc/self/ns/net", unknown).string();
}

std::optional<std::string> fate_of(const launcher_state& launcher, int process) {
  const launcher_state::seat& seat = launcher.seats.at(process);
  if (!seat.has_ended)
    return std::nullopt;
  int status = seat.status;
  if (!WIFSIGNALED(status))
    return fmt::format("its process exited with status {}", WEXITSTATUS(status));
  return "its process was killed by " + signal_text(WTERMSIG(status));
}

void post_report(launcher_state& launcher, const std::string& report,
                 launcher_state::report_stage how) {
  using enum launcher_state::report_stage;
  launcher_state::report_stage seen = launcher.stage == held ? held : blank;
  if (launcher.stage.compare_exchange_strong(seen, writing)) {
    launcher.report.at(report.copy(launcher.report.data(), launcher.report.size() - 1)) = '\0';
    launcher.stage = how;
  }
}

void post_outcome(launcher_state& launcher, const std::optional<std::string>& report) {
  if (report)
    post_report(launcher, *report);
  else if (auto held = launcher_state::report_stage::held; launcher.stage == held)
    launcher.stage.compare_exchange_strong(held, launcher_state::report_stage::blank);
  launcher.has_failed = report.has_value();
}

} // namespace actors::detail
