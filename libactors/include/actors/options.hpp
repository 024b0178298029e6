#pragma once

#include "actors/budget.hpp"
#include "actors/device_choice.hpp"
#include "actors/element.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace actors {

/// How payloads in host memory travel.
enum class transport_kind : std::uint8_t {
  /// Through shared memory, and between hosts through UCX. It is the fast one.
  shared,
  /// As CAF messages between the rank actors.
  mailbox,
};

/// How much a message to a `log_sink` matters.
enum class log_level : std::uint8_t { info, warning };

/// Takes what the library has to say, one message at a time, from any of a job's threads.
using log_sink = std::function<void(log_level level, std::string_view message)>;

/// Says which process of a job this is and how to find the others, in place of a launcher.
struct job_ticket {
  /// This process's number, from 0.
  int process = 0;
  /// How many processes the job has.
  int processes = 1;

  /// `host:port`, where process 0 listens. With `broadcast` the port is left out; and for a job on
  /// one host, all of it.
  std::string address = {};

  /// What all processes of the job know and nobody else does. With `broadcast` it is made up.
  std::string secret = {};

  /// If set, each process calls it once, and it must give all of them the text of process 0.
  std::function<void(std::string& text)> broadcast = nullptr;

  /// Processes with different names here do not share memory. By default `ACTORS_HOST`, or else
  /// the running kernel and the network namespace.
  std::string host = {};
};

/// The settings of a job. One that is left unset comes from its `ACTORS_*` variable, or else has
/// its default.
struct options {
  /// The ranks in this process. Under a launcher, 1 by default. Otherwise `ACTORS_RANKS`; by
  /// default, one for each GPU if CUDA was asked for, or else for each usable core.
  std::optional<int> ranks;

  /// Whether to be one process of the job that a launcher started. `ACTORS_JOIN`; by default `run`
  /// does so, and a `group` or a `service` does not.
  std::optional<bool> join;

  /// Makes this process part of a job whatever the launcher's variables say.
  std::optional<job_ticket> ticket;

  /// `ACTORS_TRANSPORT`; by default `shared`.
  std::optional<transport_kind> transport;

  /// How long a live rank may keep others waiting before the verdict `timeout`.
  /// `ACTORS_TIMEOUT`; by default 10 minutes.
  std::optional<std::chrono::duration<double>> timeout;

  /// How long it may do so before a warning names it. `ACTORS_WARN_AFTER`; by default 30 seconds.
  std::optional<std::chrono::duration<double>> warn_after;

  /// How long a process may be silent before its ranks are `lost`. `ACTORS_LOST_AFTER`; by default
  /// 60 seconds.
  std::optional<std::chrono::duration<double>> lost_after;

  /// Whether reductions fold in rank order across hosts too, as they do on one, at some cost in
  /// speed. `ACTORS_RANK_ORDER`.
  std::optional<bool> rank_order;

  /// Whether payloads go between hosts through UCX, or as messages on the payload connections.
  /// `ACTORS_UCX`; by default through UCX if every process can load it.
  std::optional<bool> ucx;

  /// How many recent calls each rank remembers. `ACTORS_HISTORY`; by default 256, or 32 in a
  /// process of more than 1,024 ranks.
  std::optional<int> history;

  /// Whether the ranks must make each collective call from the same line. `ACTORS_COMPARE_SITES`.
  std::optional<bool> compare_sites;

  /// Whether a rank fails when it gives a reduction a NaN or an infinity. `ACTORS_CHECK_FINITE`.
  std::optional<bool> check_finite;

  /// Whether to log, at the end, who kept the others waiting. `ACTORS_SUMMARY`.
  std::optional<bool> summary;

  /// Where to save the report of a verdict, as JSON. `ACTORS_REPORT`.
  std::optional<std::string> report;

  /// Where to write a timeline of all calls, in the Chrome trace format. `ACTORS_TRACE`.
  std::optional<std::string> trace;

  /// What the ranks compute on. `ACTORS_DEVICE`; by default the GPUs, or the CPU if there is none.
  std::optional<device_choice> device;

  /// What the ranks of a host may allocate together. `ACTORS_HOST_MEMORY`; by default 80% of what
  /// is available.
  std::optional<budget> host_memory;
  /// What the ranks of a GPU may allocate together. `ACTORS_DEVICE_MEMORY`; by default 80% of what
  /// is available.
  std::optional<budget> device_memory;

  /// Whether a device call that NCCL cannot carry goes through the host, and is no error.
  /// `ACTORS_DEVICE_STAGING`; by default it does.
  std::optional<bool> device_staging;

  /// The real type that `device_context::precision` gives: `f16`, `bf16`, `f32` or `f64`.
  /// `ACTORS_PRECISION`; by default `f64`.
  std::optional<element_kind> precision;

  /// What `device_context::threads` gives. `ACTORS_THREADS`; by default, the rank's share of the
  /// usable cores.
  std::optional<int> threads;

  /// The bytes of stack that a body has. `ACTORS_STACK_SIZE`; by default, as many as the main
  /// thread may have.
  std::optional<std::size_t> stack_size;

  /// Where warnings and the summary go. By default, to standard error.
  log_sink log;

  /// Whether each call of the history keeps its stack. `compare_sites` then compares whole stacks.
  /// `ACTORS_KEEP_STACKS`.
  std::optional<bool> keep_stacks;

  /// Whether the job may handle signals, to show the stack of a rank that is late or crashes.
  /// `ACTORS_SIGNAL_HANDLERS`; by default only in a job that `actors run` has started.
  std::optional<bool> signal_handlers;

  /// Whether an `announcer` holds each call back until all ranks have announced it alike.
  /// `ACTORS_WAIT_FOR_AGREEMENT`.
  std::optional<bool> wait_for_agreement;

  /// Whether each blocking body keeps to its own share of the cores. Collectives between threads
  /// then follow the machine's topology. `ACTORS_PIN`.
  std::optional<bool> pin;

  /// Whether the device context's host buffers lie in memory that the job's other processes on the
  /// host can read, so that calls copy them once. A forked child shares them too, and gets no copy.
  /// `ACTORS_SHARE_BUFFERS`.
  std::optional<bool> share_buffers;
};

/// The options that are set, other than `log` and `ticket`, as a JSON object with a format version.
/// @param given The options to write.
/// @throws usage_error if a path or a GPU's name is not UTF-8.
ACTORS_EXPORT std::string options_to_json(const options& given);

/// Reads what `options_to_json` writes.
/// @param json A JSON object.
/// @throws usage_error that names a bad value or an unknown key.
ACTORS_EXPORT options options_from_json(std::string_view json);

} // namespace actors
