#include "cluster/launcher_variables.hpp"

#include "actors/error.hpp"
#include "cluster/ancestors.hpp"
#include "protocol/call.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include <unistd.h>

namespace actors::detail {

namespace {

// A batch script and the shell of `salloc` have the variables of a task too. Their steps are the
// last numbers of 32 bits, which some versions print as negative ones.
bool is_slurm_step() {
  constexpr std::uint32_t first_special_step = 0xfffffff0;
  std::string text = variable_text("SLURM_STEP_ID");
  std::uint32_t step = 0;
  return std::from_chars(text.data(), text.data() + text.size(), step).ec == std::errc{} &&
         step < first_special_step;
}

constexpr launcher_variables torch_variables(bool (*applies)()) {
  return {.kind = launcher_kind::torch,
          .process = "RANK",
          .processes = "WORLD_SIZE",
          .local_processes = "LOCAL_WORLD_SIZE",
          .names = {"TORCHELASTIC_RUN_ID", "MASTER_PORT", "TORCHELASTIC_RESTART_COUNT"},
          .applies = applies};
}

constexpr launcher_variables slurm_variables(const char* processes, bool (*applies)()) {
  return {.kind = launcher_kind::mpi,
          .process = "SLURM_PROCID",
          .processes = processes,
          .hosts = "SLURM_STEP_NUM_NODES",
          .names = {"SLURM_JOB_ID", "SLURM_STEP_ID", ""},
          .applies = applies};
}

// Where the ancestors do not tell which is the inner one, the first counts. That is the rule on
// other hosts, to which a launcher copies the variables that it has inherited.
constexpr auto launchers = std::to_array<launcher_variables>({
    {.kind = launcher_kind::actors,
     .process = "ACTORS_PROCESS",
     .processes = "ACTORS_PROCESSES",
     .names = {"ACTORS_JOB", "", ""}},
    torch_variables([] { return is_variable_set("TORCHELASTIC_RUN_ID"); }),
    {.kind = launcher_kind::mpi,
     .process = "OMPI_COMM_WORLD_RANK",
     .processes = "OMPI_COMM_WORLD_SIZE",
     .local_processes = "OMPI_COMM_WORLD_LOCAL_SIZE",
     .names = {"PMIX_NAMESPACE", "PMIX_SERVER_TMPDIR", ""}},
    {.kind = launcher_kind::mpi,
     .process = "FLUX_TASK_RANK",
     .processes = "FLUX_JOB_SIZE",
     .hosts = "FLUX_JOB_NNODES",
     .names = {"FLUX_JOB_ID", "FLUX_URI", ""}},
    {.kind = launcher_kind::mpi,
     .process = "PMI_RANK",
     .processes = "PMI_SIZE",
     .local_processes = "MPI_LOCALNRANKS",
     .hosts = "SLURM_STEP_NUM_NODES",
     .names = {"PMI_PORT", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {.kind = launcher_kind::mpi,
     .process = "MV2_COMM_WORLD_RANK",
     .processes = "MV2_COMM_WORLD_SIZE",
     .local_processes = "MV2_COMM_WORLD_LOCAL_SIZE"},
    slurm_variables("SLURM_STEP_NUM_TASKS",
                    [] { return is_slurm_step() && is_variable_set("SLURM_STEP_NUM_TASKS"); }),
    slurm_variables("SLURM_NTASKS", is_slurm_step),
    // Where there is no launcher, Open MPI's MPI_Init sets these itself.
    {.kind = launcher_kind::mpi,
     .process = "PMIX_RANK",
     .names = {"PMIX_NAMESPACE", "", ""},
     .applies = [] { return was_started_with(getpid(), std::array{"PMIX_RANK"}); }},
    // Container images set these, and other programs use RANK.
    torch_variables([] {
      return is_variable_set("WORLD_SIZE") &&
             std::ranges::any_of(std::array{"LOCAL_RANK", "MASTER_ADDR", "MASTER_PORT"},
                                 is_variable_set);
    }),
    // These do not say how large the job is. They are here so as not to be taken for no launcher.
    {.kind = launcher_kind::mpi, .process = "PMI_ID"},
    {.kind = launcher_kind::mpi, .process = "PALS_RANKID"},
    {.kind = launcher_kind::mpi, .process = "ALPS_APP_PE"},
    {.kind = launcher_kind::mpi, .process = "JSM_NAMESPACE_RANK"},
});

bool is_present(const launcher_variables& launcher) {
  if (launcher.kind == launcher_kind::actors && is_variable_set(launcher.processes))
    return true;
  return is_variable_set(launcher.process) && launcher.applies();
}

/// The variables that say which process of which launch this is.
std::array<const char*, 5> place_variables(const launcher_variables& launcher) {
  return {launcher.process, launcher.processes, launcher.names[0], launcher.names[1],
          launcher.names[2]};
}

std::string place_mark(const launcher_variables& launcher) {
  std::string values;
  for (const char* name : place_variables(launcher))
    values += fmt::format("{}={}\n", name, variable_text(name));
  return fmt::format("actors-place-{:016x}", hash_text(values));
}

} // namespace

// Of several launchers, the inner one is that whose variables the fewest ancestors have.
const launcher_variables* find_launcher() {
  const launcher_variables* inner = nullptr;
  std::vector<int> between;
  for (const launcher_variables& each : launchers) {
    if (!is_present(each))
      continue;
    std::vector<int> sharers = ancestors_sharing(place_variables(each));
    if (inner == nullptr || sharers.size() < between.size()) {
      inner = &each;
      between = std::move(sharers);
    }
  }
  if (inner == nullptr)
    return nullptr;
  std::string mark = place_mark(*inner);
  bool is_taken = std::ranges::any_of(between, [&](int pid) { return has_mark(pid, mark); });
  return is_taken ? nullptr : inner;
}

void take_place(const launcher_variables& launcher) {
  mark_this_process(place_mark(launcher));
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

bool is_variable_set(const char* name) {
  return !variable_text(name).empty();
}

} // namespace actors::detail
