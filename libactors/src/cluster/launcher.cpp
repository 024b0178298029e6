#include "cluster/launcher.hpp"

#include "actors/error.hpp"
#include "protocol/text.hpp"
#include "transport/descriptor.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace actors::detail {

namespace {

constexpr int most_processes = 1 << 16;
constexpr std::size_t shortest_secret = 8;

/// The variables of one launcher.
struct launcher_variables {
  const char* process;
  const char* processes;
  /// It equals `processes` on one host. Slurm counts the hosts instead.
  const char* local_processes;
  /// Together they tell one launch from another.
  std::array<const char*, 3> names;
};

// One launcher can start another, so the one that is likely to be the inner comes first.
constexpr auto launchers = std::to_array<launcher_variables>({
    {"ACTORS_PROCESS", "ACTORS_PROCESSES", "", {"ACTORS_JOB", "", ""}},
    {"RANK",
     "WORLD_SIZE",
     "LOCAL_WORLD_SIZE",
     {"TORCHELASTIC_RUN_ID", "MASTER_PORT", "TORCHELASTIC_RESTART_COUNT"}},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     {"PMIX_NAMESPACE", "PMIX_SERVER_TMPDIR", ""}},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", {"PMI_PORT", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", {"SLURM_JOB_ID", "SLURM_STEP_ID", ""}},
    {"SLURM_PROCID", "SLURM_NTASKS", "", {"SLURM_JOB_ID", "SLURM_STEP_ID", ""}},
});

std::string variable_text(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

int variable_number(const char* name, int least, int most) {
  std::string text = variable_text(name);
  int number = 0;
  auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc{} || *end != '\0' || number < least || number > most)
    throw usage_error{fmt::format("{} is {}, but must be a whole number from {} to {}", name,
                                  in_quotes(text), least, most)};
  return number;
}

// A batch script has Slurm's task variables too, but no step; and other programs use RANK.
bool is_present(const launcher_variables& words) {
  auto is_set = [](const char* name) { return !variable_text(name).empty(); };
  std::string_view process = words.process;
  if (process == "ACTORS_PROCESS")
    return is_set(words.process) || is_set(words.processes);
  return is_set(words.process) && is_set(words.processes) &&
         (process != "SLURM_PROCID" || is_set("SLURM_STEP_ID")) &&
         (process != "RANK" || is_set("LOCAL_RANK") || is_set("MASTER_PORT"));
}

bool is_on_several_hosts(const launcher_variables& words, int processes) {
  if (!variable_text(words.local_processes).empty())
    return variable_number(words.local_processes, 1, most_processes) < processes;
  return std::string_view{words.process} != "ACTORS_PROCESS" &&
         !variable_text("SLURM_STEP_NUM_NODES").empty() &&
         variable_text("SLURM_STEP_NUM_NODES") != "1";
}

// MPICH names no job, but all its processes on a host are connected to one proxy.
std::string key_of(const launcher_variables& words) {
  std::string key;
  for (const char* name : words.names)
    if (std::string text = variable_text(name); !text.empty())
      key += text + "/";
  ucred proxy{};
  socklen_t length = sizeof proxy;
  if (std::string_view{words.process} == "PMI_RANK" && !variable_text("PMI_FD").empty() &&
      getsockopt(variable_number("PMI_FD", 0, std::numeric_limits<int>::max()), SOL_SOCKET,
                 SO_PEERCRED, &proxy, &length) == 0)
    key += std::to_string(proxy.pid);
  return key.empty() ? fmt::format("children of {}", getppid()) : key;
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
  return completed(ticket);
}

std::optional<launch_info> launch_info_from_variables() {
  const auto* words = std::ranges::find_if(launchers, is_present);
  if (words == launchers.end())
    return std::nullopt;
  int processes = variable_number(words->processes, 1, most_processes);
  launch_info all = completed({.process = variable_number(words->process, 0, processes - 1),
                               .processes = processes,
                               .address = variable_text("ACTORS_ADDRESS"),
                               .secret = variable_text("ACTORS_SECRET")});
  if (all.address.empty() && is_on_several_hosts(*words, processes))
    throw usage_error{"the job spans several hosts, so all its processes need ACTORS_ADDRESS, the "
                      "host:port of process 0, and ACTORS_SECRET"};
  all.key = key_of(*words);
  if (words == launchers.begin())
    all.launcher = open_launcher_state(processes);
  return all;
}

bool is_one_of_several() {
  const auto* words = std::ranges::find_if(launchers, is_present);
  return words != launchers.end() && variable_text(words->processes) != "1";
}

std::optional<std::string> fate_of(const launcher_state& launcher, int process) {
  const launcher_state::seat& seat = launcher.seats.at(process);
  if (!seat.has_ended)
    return std::nullopt;
  int status = seat.status;
  if (!WIFSIGNALED(status))
    return fmt::format("its process exited with status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return fmt::format("its process was killed by signal {} (SIG{})", WTERMSIG(status),
                     name != nullptr ? name : "?");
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
