// actors-bench: each collective on libactors, with every check on, beside the same loop on MPI.

#include "gpu_comparison.hpp"
#include "messages.hpp"
#include "table.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace bench {

namespace {

struct request {
  std::vector<int> ranks{2};
  std::vector<std::string> operations{operation_names.begin(), operation_names.end()};
  std::vector<std::size_t> sizes{8, 1U << 10U, 64U << 10U, 1U << 20U, 64U << 20U};
  method how;
  std::string mpi;
  std::string device;
  std::size_t most_calls = most_gpu_calls;
  placement where = placement::threads;
  memory_source memory = memory_source::heap;
  std::string worker_socket;
  bool with_mailbox = false;
  rank_style style = rank_style::blocking;
  bool times_messages = false;
  bool skips_machine = false;
  bool as_json = false;
};

/// Points whose buffers would take more than this over all ranks are left out.
constexpr double most_bytes = 4.0 * (1U << 30U);

void describe_flags(CLI::App& app, request& asked) {
  app.option_defaults()->delimiter(',');
  app.add_option("--ranks", asked.ranks, "Numbers of ranks")
      ->check(CLI::Range(1, 100'000))
      ->capture_default_str();
  app.add_option("--operations", asked.operations, "Operations to time; by default all")
      ->check(CLI::IsMember(asked.operations));
  app.add_option("--sizes", asked.sizes, "Bytes that one rank gives to another, such as 8,64KiB")
      ->transform(CLI::AsSizeValue(false))
      ->check(CLI::Range(std::size_t{8}, std::size_t{1} << 32U));
  app.add_option("--rounds", asked.how.rounds, "Samples for each median")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_flag("--rewrite,!--untouched", asked.how.touches_data,
               "Write the input before each call and read the result after it, as by default; or "
               "touch neither");
  app.add_option("--far", asked.how.far_nanoseconds,
                 "The round trip of a cache line, in ns, from which cores count as far apart")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--mpi", asked.mpi, "Only the MPIs whose name holds this; none for no MPI");
  app.add_option("--device", asked.device,
                 "Time device memory beside plain NCCL, on GPUs such as cuda or cuda:0,1")
      ->delimiter('\0');
  app.add_option("--calls", asked.most_calls, "The most calls in one sample on GPUs")
      ->check(CLI::Range(1, 100'000))
      ->needs("--device")
      ->capture_default_str();
  const std::map<std::string, placement> placements{{"threads", placement::threads},
                                                    {"processes", placement::processes},
                                                    {"hosts", placement::hosts}};
  app.add_option_function<std::string>(
         "--placement",
         [&asked, placements](const std::string& name) { asked.where = placements.at(name); },
         "Where the ranks of libactors are; by default threads")
      ->check(CLI::IsMember(placements))
      ->excludes("--device");
  app.add_flag_callback(
      "--shared-buffers", [&asked] { asked.memory = memory_source::shared_buffers; },
      "Have our processes keep their data in buffers that they share");
  app.add_option("--worker", asked.worker_socket)->delimiter('\0')->group("");
  app.add_flag("--mailbox", asked.with_mailbox, "Time the mailbox transport too");
  app.add_flag_callback(
         "--coroutines",
         [&asked] {
           asked.style = rank_style::coroutine;
           asked.operations = {"all_reduce"};
         },
         "Time all_reduce on coroutine ranks")
      ->excludes("--operations")
      ->excludes("--placement");
  app.add_flag("--messages", asked.times_messages,
               "Time an inbox between 2 ranks, beside exchange and plain CAF")
      ->excludes("--ranks", "--operations", "--sizes", "--device", "--mailbox", "--coroutines");
  app.add_flag("--no-machine", asked.skips_machine, "Do not measure the machine's limits");
  app.add_flag("--json", asked.as_json, "Print JSON instead of a table");
}

void show(const request& asked, const std::string& text) {
  if (!asked.as_json)
    std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

operation operation_named(const std::string& name) {
  return static_cast<operation>(std::ranges::find(operation_names, name) - operation_names.begin());
}

table run_table(const request& asked, int ranks) {
  contenders all;
  auto start = [&](actors::transport_kind transport) {
    all.push_back(asked.where == placement::threads
                      ? start_actors(ranks, transport, asked.style)
                      : start_actor_processes(ranks, transport, asked.where, asked.memory));
  };
  start(actors::transport_kind::shared);
  if (asked.with_mailbox)
    start(actors::transport_kind::mailbox);
  start_mpis(ranks, asked.where, asked.mpi, all);

  table results{.ranks = ranks, .names = {}, .points = {}, .has_distances = true};
  for (const auto& each : all)
    results.names.push_back(each->name());
  show(asked, heading_text(results));
  for (const std::string& name : asked.operations) {
    operation what = operation_named(name);
    double parts = (gives_to_each(what) ? ranks : 1) + (takes_from_each(what) ? ranks : 1);
    for (std::size_t bytes :
         what == operation::barrier ? std::vector<std::size_t>{0} : asked.sizes) {
      if (static_cast<double>(bytes) * parts * ranks > most_bytes) {
        fmt::print(stderr, "actors-bench: leaving out {} of {} B: it needs over 4 GiB\n", name,
                   bytes);
        continue;
      }
      results.points.push_back(
          compare(all, ranks, what, bytes - bytes % sizeof(double), asked.how));
      show(asked, row_text(results, results.points.back()));
    }
  }
  show(asked, means_text(results));
  return results;
}

/// Under a launcher, only the process of rank 0 gets a table.
std::optional<table> run_gpu_table(const request& asked, int ranks) {
  actors::options options;
  options.ranks = ranks;
  options.device = actors::device_choice::parse(asked.device);
  if (options.device->kind() != actors::device_kind::cuda)
    throw std::runtime_error{"--device takes GPUs, as in cuda or cuda:0,1"};
  table results{ranks, {"actors", "NCCL"}, {}, "plain NCCL"};
  for (const std::string& name : asked.operations)
    if (is_timed_on_gpus(operation_named(name)))
      for (std::size_t bytes : asked.sizes)
        results.points.push_back({operation_named(name), bytes - bytes % sizeof(double), {}, {}});
  if (results.points.empty())
    throw std::runtime_error{"--device times broadcast, reduce, all_reduce, all_gather, "
                             "reduce_scatter and all_to_all"};
#ifdef ACTORS_BENCH_HAS_NCCL
  results.ranks = compare_on_gpus(options, asked.how.rounds, find_in_system_nccl, results.points,
                                  asked.most_calls);
  if (std::ranges::count(results.points, operation::all_reduce, &point::what) != 0)
    results.latencies =
        compare_latencies_on_gpus(options, asked.how.rounds, find_in_system_nccl, wait_in_cuda);
#else
  throw std::runtime_error{"--device needs a build with CUDA and NCCL"};
#endif
  if (results.points.front().seconds.empty())
    return std::nullopt;
  show(asked, heading_text(results));
  for (const point& row : results.points)
    show(asked, row_text(results, row));
  show(asked, means_text(results));
  show(asked, latencies_text(results));
  return results;
}

int run(int argc, char** argv) {
  CLI::App app{"Times checked collectives beside MPI's, interleaved, and verifies their results."};
  request asked;
  describe_flags(app, asked);
  CLI11_PARSE(app, argc, argv);
  if (!asked.worker_socket.empty()) {
    serve_as_worker(asked.worker_socket, asked.memory);
    return 0;
  }

  if (asked.memory == memory_source::shared_buffers && asked.where == placement::threads)
    throw std::runtime_error{"--shared-buffers needs --placement processes"};

  if (asked.times_messages) {
    compare_messages(asked.where, asked.how.rounds, asked.as_json);
    return 0;
  }

  std::optional<machine_figures> machine;
  if (!asked.skips_machine && asked.device.empty()) {
    machine = measure_machine();
    show(asked, machine_text(*machine));
  }
  std::vector<table> tables;
  tables.reserve(asked.ranks.size());
  for (int ranks : asked.ranks) {
    if (asked.device.empty())
      tables.push_back(run_table(asked, ranks));
    else if (std::optional<table> results = run_gpu_table(asked, ranks))
      tables.push_back(std::move(*results));
  }
  if (asked.as_json && !tables.empty())
    std::fputs(json_text(machine, tables).c_str(), stdout);
  return 0;
}

} // namespace

} // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run(argc, argv);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "actors-bench: %s\n", failure.what());
    return 1;
  }
}
