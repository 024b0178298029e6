#pragma once

#include "device/cuda/entry_points.hpp"
#include "simulator/simulator.hpp"

#include <nccl.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>

namespace simulator {

struct stream;
struct communicator;

/// For each stream, how many of its entries come before some point.
using vector_clock = std::map<const stream*, std::uint64_t>;

enum class use : std::uint8_t { read, write };

/// One allocation. The bytes of a device block are kept away from its address.
struct block {
  struct access {
    std::size_t first, last;
    use kind;
    const stream* by;
    std::uint64_t tick;
  };

  std::byte* address = nullptr;
  std::vector<std::byte> bytes;
  int gpu = 0;
  bool is_pinned = false;
  bool is_freed = false;
  /// Those that the host has not seen end.
  std::vector<access> accesses = {};
};

/// Some bytes of a block, as queued work will use them.
struct region {
  block* in = nullptr;
  std::size_t offset = 0;
  std::size_t size = 0;
  use kind = use::read;

  std::byte* data() const { return in == nullptr ? nullptr : in->bytes.data() + offset; }
};

/// One rank's side of one NCCL call.
struct operation {
  std::string function;
  communicator* comm = nullptr;
  stream* on = nullptr;
  region in, out;
  std::size_t count = 0;
  ncclDataType_t type = ncclUint8;
  ncclRedOp_t op = ncclSum;
  /// The root, or the other end.
  int peer = 0;
  bool is_running = false;
  bool is_done = false;
};

inline bool is_transfer(const operation& one) {
  return one.function == "ncclSend" || one.function == "ncclRecv";
}

/// What a stream does next: some work, a wait for another stream, a group of NCCL calls, or a hold.
struct entry {
  std::function<void()> work = {};
  stream* awaited = nullptr;
  std::uint64_t awaited_tick = 0;
  std::vector<std::shared_ptr<operation>> operations = {};
  bool is_held = false;
};

/// A capture, and the graph that comes of it. It runs its work in the order of capturing.
struct graph {
  struct node {
    entry next;
    std::vector<region> touched;
  };

  stream* origin = nullptr;
  bool is_global = false;
  bool is_open = true;
  bool is_invalid = false;
  /// Its handles that have yet to be destroyed.
  int handles = 1;
  std::vector<node> nodes = {};
  /// For each of its streams, the captured work that it follows.
  std::map<stream*, vector_clock> clocks = {};
};

struct stream {
  int gpu = 0;
  int number = 0;
  std::deque<entry> entries = {};
  std::uint64_t completed = 0;
  vector_clock clock = {};
  bool is_destroyed = false;
  graph* capture = nullptr;
  /// An NCCL call has returned, but has not put its kernel here yet.
  bool awaits_launch = false;
};

struct event {
  int gpu = 0;
  stream* recorded_on = nullptr;
  vector_clock clock = {};
  graph* capture = nullptr;
  bool is_destroyed = false;
};

enum class phase : std::uint8_t { starting, ready, launching, finalizing, finalized, gone };

struct communicator {
  using queue = std::deque<std::shared_ptr<operation>>;

  /// All ranks of its id, null until they join.
  std::vector<communicator*>* clique = nullptr;
  int rank = 0;
  int gpu = 0;
  bool is_blocking = false;
  phase state = phase::starting;
  bool is_aborted = false;
  bool has_finalized = false;
  ncclResult_t error = ncclSuccess;
  /// How many more polls the call in progress takes at least.
  unsigned polls_left = 0;
  std::vector<std::shared_ptr<operation>> launching = {};
  bool is_elsewhere = false;
  /// Whether a thread is blocked in a call on it.
  bool is_in_use = false;
  bool has_begun_collectives = false;
  /// For each peer, the directions that each of its handshakes has connected.
  std::map<int, std::vector<unsigned>> handshakes = {};
  /// How many calls it has launched, by function and peer; all collectives count as one function.
  std::map<std::pair<std::string, int>, std::size_t> launched = {};
  queue collectives = {};
  std::map<int, queue> sends = {};
  std::map<int, queue> receives = {};
};

struct gpu_state {
  stream* default_stream = nullptr;
  std::size_t used = 0;
  bool has_context = false;
  bool has_faulted = false;
  bool stalls_startup = false;
};

struct planned_failure {
  std::string function;
  int gpu;
  int code;
  int calls_left;
  std::function<void()> action = {};
};

/// The whole simulated machine, under one lock.
struct model {
  settings chosen;
  actors::detail::entry_points replaced;
  std::mutex mutex;
  std::condition_variable changed;
  std::mt19937 random;
  /// The threads that are inside a call.
  int callers = 0;

  std::vector<gpu_state> gpus;
  std::map<const std::byte*, block> blocks;
  std::list<stream> streams;
  std::list<event> events;
  std::list<graph> graphs;
  std::list<communicator> communicators;
  std::deque<std::vector<communicator*>> cliques;
  /// What the host has seen end.
  vector_clock seen;

  std::vector<std::string> violations;
  std::map<std::string, std::size_t> calls;
  std::vector<std::string> ranges;
  std::vector<planned_failure> failures;
  bool allows_leaks = false;

  unsigned draw(unsigned below) { return static_cast<unsigned>(random() % below); }

  stream& make_stream(int gpu);

  /// Null, with a violation, if `handle` is not a live stream.
  stream* find_stream(cudaStream_t handle);
  block* find_block(const void* pointer);

  /// Nothing, with a violation, unless work on `gpu` may use these bytes.
  std::optional<region> find_region(const void* pointer, std::size_t size, use kind, int gpu);

  /// Queues `next`, and reports the earlier accesses to `touched` that it is not ordered after.
  void enqueue(stream& on, entry next, const std::vector<region>& touched);

  /// Runs one piece of the work that the head of `wanted` depends on. Returns whether it could.
  bool step(stream& wanted, std::set<stream*>& tried);
  void run_all();

  /// Blocks until the streams of `gpu`, or of all if it is negative, have done what they now hold.
  void drain(std::unique_lock<std::mutex>& lock, int gpu);
};

/// One call of an entry point. It holds the lock and counts the call.
class call {
public:
  explicit call(const char* function);
  call(const call&) = delete;
  call& operator=(const call&) = delete;
  ~call();

  model* operator->() const { return &machine; }

  model& machine;
  std::unique_lock<std::mutex> lock;
  /// The code that this call was told to fail with, or 0.
  int injected = 0;
};

/// What CUDA keeps for each thread.
struct thread_state {
  int gpu = 0;
  /// Until it has, its first call that needs one makes a context on `gpu`.
  bool has_context = false;
  std::vector<std::pair<int, bool>> pushed;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::map<std::string, std::size_t> calls;
};

thread_state& this_thread();

inline int current_gpu() {
  return this_thread().gpu;
}

/// Why a call that needs the current GPU fails, if it does.
cudaError_t obstacle(const call& now);

/// The same for a call that a capture in the global mode forbids, and that then breaks the capture.
cudaError_t obstacle_to_unsafe_call(const call& now);

void join(vector_clock& into, const vector_clock& other);

/// Whether a kernel on `gpu` waits for a call that another rank has yet to launch.
bool awaits_a_launch(const model& machine, int gpu);

/// Makes `one` the next of its kind on its communicator.
void line_up(const std::shared_ptr<operation>& one);

void install_cuda(actors::detail::entry_points& table);
void install_graphs(actors::detail::entry_points& table);
void install_nccl(actors::detail::entry_points& table);

/// The other ranks' sides that `mine` has to meet; null where a rank has not made its call.
std::vector<operation*> counterparts(const operation& mine);

/// Carries out `mine` and its counterparts if they are all running and match.
bool try_to_complete(operation& mine);

std::size_t size_of(ncclDataType_t type);

} // namespace simulator
