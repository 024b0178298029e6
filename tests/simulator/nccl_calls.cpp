// The host side of the simulated NCCL.

#include "simulator/model.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace simulator {

namespace {

/// What a thread has put into the group that it has open.
struct open_group {
  int depth = 0;
  std::vector<std::shared_ptr<operation>> operations;
  communicator* starting = nullptr;
  std::vector<communicator*> aborted;
};

thread_local open_group group;

ncclResult_t refuse(const call& now, std::string rule, ncclResult_t code = ncclInvalidUsage) {
  now->violations.push_back(std::move(rule));
  return code;
}

communicator& unwrap(const call& now, ncclComm_t handle) {
  auto& comm = *reinterpret_cast<communicator*>(handle);
  if (comm.state == phase::gone)
    now->violations.emplace_back("a communicator was used after its end");
  return comm;
}

constexpr unsigned sending = 1;
constexpr unsigned receiving = 2;

/// The directions of a handshake, as the other end sees them.
unsigned mirrored(unsigned directions) {
  return directions == (sending | receiving) ? directions : directions ^ (sending | receiving);
}

/// Begins a handshake with each peer that `comm` is to use in a new direction.
void begin_connecting(communicator& comm) {
  std::map<int, unsigned> used;
  for (const auto& one : comm.launching) {
    if (is_transfer(*one))
      used[one->peer] |= one->function == "ncclSend" ? sending : receiving;
    else
      comm.has_begun_collectives = true;
  }
  for (auto [peer, directions] : used) {
    std::vector<unsigned>& earlier = comm.handshakes[peer];
    if (unsigned fresh = directions & ~std::reduce(earlier.begin(), earlier.end()))
      earlier.push_back(fresh);
  }
}

/// Whether the other ranks have come far enough for the call in progress on `comm` to end.
bool has_company(const model& machine, const communicator& comm) {
  auto have_all = [&](auto has_come) {
    return std::ranges::all_of(*comm.clique, [&](const communicator* member) {
      return member != nullptr && (member->is_elsewhere || has_come(*member));
    });
  };
  if (comm.state == phase::starting)
    return have_all([&](auto& member) { return !machine.gpus[member.gpu].stalls_startup; });
  if (comm.state == phase::finalizing)
    return !machine.chosen.finalizes_together ||
           have_all([](auto& member) { return member.has_finalized; });
  if (comm.has_begun_collectives &&
      !have_all([](auto& member) { return member.has_begun_collectives; }))
    return false;
  return std::ranges::all_of(comm.handshakes, [&](const auto& own) {
    return (*comm.clique)[own.first]->handshakes[comm.rank].size() >= own.second.size();
  });
}

void put_on_stream(model& machine, communicator& comm) {
  stream& on = *comm.launching.front()->on;
  on.awaits_launch = false;
  for (const auto& [peer, own] : comm.handshakes) {
    if (!own.empty() && own[0] != mirrored((*comm.clique)[peer]->handshakes[comm.rank][0])) {
      machine.violations.emplace_back("the ends of a connection began with different directions");
      comm.error = ncclInternalError;
      return;
    }
  }
  std::vector<region> touched;
  for (const auto& one : comm.launching)
    touched.insert(touched.end(), {one->in, one->out});
  machine.enqueue(on, {.operations = std::exchange(comm.launching, {})}, touched);
}

ncclResult_t poll(model& machine, communicator& comm) {
  if (comm.error != ncclSuccess || comm.state == phase::ready || comm.state == phase::finalized)
    return comm.error;
  if (comm.is_aborted)
    return ncclInternalError;
  if (comm.polls_left > 0) {
    --comm.polls_left;
    return ncclInProgress;
  }
  if (!has_company(machine, comm))
    return ncclInProgress;
  if (comm.state == phase::launching)
    put_on_stream(machine, comm);
  if (comm.state == phase::starting &&
      std::ranges::count(*comm.clique, comm.gpu, &communicator::gpu) > 1)
    comm.error = ncclInvalidUsage;
  comm.state = comm.state == phase::finalizing ? phase::finalized : phase::ready;
  return comm.error;
}

ncclResult_t begin(call& now, communicator& comm, phase next) {
  comm.state = next;
  comm.polls_left = comm.is_blocking ? 0 : now->draw(3);
  if (!comm.is_blocking)
    return ncclInProgress;
  now->changed.notify_all();
  ncclResult_t result = ncclInProgress;
  comm.is_in_use = true;
  now->changed.wait(now.lock, [&] { return (result = poll(now.machine, comm)) != ncclInProgress; });
  comm.is_in_use = false;
  if (!comm.launching.empty())
    std::exchange(comm.launching, {}).front()->on->awaits_launch = false;
  return result;
}

/// Returns when no graph uses `comm` and its GPU has run dry.
void await_release(call& now, const communicator& comm) {
  auto uses_it = [&](const graph::node& node) {
    return !node.next.operations.empty() && node.next.operations.front()->comm == &comm;
  };
  now->changed.notify_all();
  now->changed.wait(now.lock, [&] {
    return std::ranges::none_of(now->graphs, [&](const graph& each) {
      return each.handles > 0 && std::ranges::any_of(each.nodes, uses_it);
    });
  });
  now->drain(now.lock, comm.gpu);
}

void free_aborted(call& now, communicator& comm) {
  if (comm.is_in_use)
    now->violations.emplace_back("a communicator was freed while another thread was inside it");
  comm.state = phase::gone;
  await_release(now, comm);
  if (now->chosen.aborts_together)
    now->changed.wait(now.lock,
                      [&] { return std::ranges::all_of(*comm.clique, &communicator::is_aborted); });
}

ncclResult_t end_group(call& now) {
  open_group ended = std::exchange(group, {});
  for (communicator* comm : ended.aborted)
    free_aborted(now, *comm);
  if (ended.starting != nullptr)
    return begin(now, *ended.starting, phase::starting);
  if (ended.operations.empty())
    return ncclSuccess;
  const operation& first = *ended.operations.front();
  communicator& comm = *first.comm;
  for (const auto& one : ended.operations)
    if (one->comm != &comm || one->on != first.on)
      return refuse(now, "a group with several communicators or streams is not simulated");
  first.on->awaits_launch = true;
  comm.launching = std::move(ended.operations);
  begin_connecting(comm);
  return begin(now, comm, phase::launching);
}

/// Whether the buffers are apart, or overlap in the one way that NCCL allows.
bool is_laid_out(const operation& one) {
  const region& in = one.in;
  const region& out = one.out;
  if (in.in == nullptr || in.in != out.in || in.offset >= out.offset + out.size ||
      out.offset >= in.offset + in.size)
    return true;
  if (one.function == "ncclAllGather")
    return in.offset == out.offset + one.comm->rank * in.size;
  if (one.function == "ncclReduceScatter")
    return out.offset == in.offset + one.comm->rank * out.size;
  return in.offset == out.offset;
}

struct arguments {
  const void* in;
  void* out;
  std::size_t count;
  ncclDataType_t type;
  ncclRedOp_t op;
  int peer;
};

ncclResult_t issue(const char* function, const arguments& given, ncclComm_t handle,
                   cudaStream_t stream_handle) {
  call now{function};
  obstacle(now);
  communicator& comm = unwrap(now, handle);
  if (now.injected != 0)
    comm.error = static_cast<ncclResult_t>(now.injected);
  if (comm.error != ncclSuccess)
    return comm.error;
  if (comm.state != phase::ready || std::ranges::any_of(now->communicators, [&](const auto& other) {
        return other.gpu == comm.gpu && other.state == phase::launching && !other.is_blocking;
      }))
    return refuse(now, "NCCL was called while an earlier call was in progress",
                  ncclInvalidArgument);
  std::size_t ranks = comm.clique->size();
  stream* on = now->find_stream(stream_handle);
  if (on == nullptr || on->gpu != comm.gpu || given.peer < 0 ||
      given.peer >= static_cast<int>(ranks))
    return refuse(now, "NCCL was given a wrong stream or rank", ncclInvalidArgument);

  std::string name = function;
  std::size_t part = given.count * size_of(given.type);
  bool reads = name != "ncclRecv" && (name != "ncclBroadcast" || comm.rank == given.peer);
  bool writes = name != "ncclSend" && (name != "ncclReduce" || comm.rank == given.peer);
  std::size_t in_size = name == "ncclReduceScatter" ? ranks * part : part;
  std::size_t out_size = name == "ncclAllGather" ? ranks * part : part;
  auto in = now->find_region(given.in, reads ? in_size : 0, use::read, comm.gpu);
  auto out = now->find_region(given.out, writes ? out_size : 0, use::write, comm.gpu);
  if (!in || !out)
    return ncclInvalidArgument;
  operation made{name, &comm, on, *in, *out, given.count, given.type, given.op, given.peer};
  if (!is_laid_out(made))
    return refuse(now, name + " was given buffers that overlap", ncclInvalidArgument);
  // An empty collective is dropped on the spot, but an empty send or receive is not.
  if (given.count > 0 || is_transfer(made))
    group.operations.push_back(std::make_shared<operation>(made));
  return group.depth > 0 ? ncclSuccess : end_group(now);
}

ncclResult_t get_unique_id(ncclUniqueId* id) {
  call now{"ncclGetUniqueId"};
  now->cliques.emplace_back();
  std::size_t number = now->cliques.size();
  *id = {};
  std::memcpy(id->internal + sizeof(id->internal) - sizeof(number), &number, sizeof(number));
  return static_cast<ncclResult_t>(now.injected);
}

ncclResult_t init_rank(ncclComm_t* handle, int ranks, ncclUniqueId id, int rank,
                       ncclConfig_t* config) {
  call now{"ncclCommInitRankConfig"};
  *handle = nullptr;
  if (now.injected != 0)
    return static_cast<ncclResult_t>(now.injected);
  if (obstacle_to_unsafe_call(now) != cudaSuccess)
    return ncclUnhandledCudaError;
  std::size_t number = 0;
  std::memcpy(&number, id.internal + sizeof(id.internal) - sizeof(number), sizeof(number));
  if (!now->chosen.elsewhere.empty() && number > now->cliques.size())
    now->cliques.resize(number);
  if (number == 0 || number > now->cliques.size() || !group.operations.empty())
    return refuse(now, "a communicator was made with a false id, or among other calls");
  std::vector<communicator*>& clique = now->cliques[number - 1];
  if (clique.empty())
    clique.resize(ranks);
  for (int other : now->chosen.elsewhere)
    if (other < ranks && clique[other] == nullptr)
      (clique[other] = &now->communicators.emplace_back(communicator{&clique, other, -1}))
          ->is_elsewhere = true;
  if (std::ssize(clique) != ranks || clique.at(rank) != nullptr)
    return refuse(now, "an id was used twice, or with different sizes");
  bool is_blocking = config->blocking != 0 && !now->chosen.forces_non_blocking;
  clique[rank] =
      &now->communicators.emplace_back(communicator{&clique, rank, current_gpu(), is_blocking});
  *handle = reinterpret_cast<ncclComm_t>(clique[rank]);
  group.starting = clique[rank];
  return group.depth > 0 ? ncclSuccess : end_group(now);
}

ncclResult_t get_async_error(ncclComm_t handle, ncclResult_t* state) {
  call now{"ncclCommGetAsyncError"};
  communicator& comm = unwrap(now, handle);
  if (comm.is_in_use)
    now->violations.emplace_back("a communicator was polled while another thread was inside it");
  *state = poll(now.machine, comm);
  return ncclSuccess;
}

ncclResult_t finalize(ncclComm_t handle) {
  call now{"ncclCommFinalize"};
  communicator& comm = unwrap(now, handle);
  if (comm.state != phase::ready || comm.error != ncclSuccess)
    return refuse(now, "a communicator was finalized twice, while busy, or after an error");
  comm.has_finalized = true;
  return begin(now, comm, phase::finalizing);
}

ncclResult_t destroy(ncclComm_t handle) {
  call now{"ncclCommDestroy"};
  communicator& comm = unwrap(now, handle);
  if (comm.error != ncclSuccess || (comm.state != phase::finalized && !comm.is_blocking))
    return refuse(now, "a communicator was destroyed after an error, or before it was finalized");
  await_release(now, comm);
  comm.state = phase::gone;
  return ncclSuccess;
}

ncclResult_t abort_communicator(ncclComm_t handle) {
  call now{"ncclCommAbort"};
  communicator& comm = unwrap(now, handle);
  comm.is_aborted = true;
  group.aborted.push_back(&comm);
  return group.depth > 0 ? ncclSuccess : end_group(now);
}

ncclResult_t group_end() {
  call now{"ncclGroupEnd"};
  if (group.depth == 0)
    return refuse(now, "a group was ended that had not been started");
  return --group.depth > 0 ? ncclSuccess : end_group(now);
}

/// `function` as the loader finds it, with its type checked against NCCL's own header.
template <class Real>
void* as(Real* function) {
  return reinterpret_cast<void*>(function);
}

#define SIMULATED(name, ...) {#name, as<decltype(::name)>(__VA_ARGS__)}

using type = ncclDataType_t;

const std::map<std::string, void*> functions{
    SIMULATED(ncclGetUniqueId, get_unique_id),
    SIMULATED(ncclCommInitRankConfig, init_rank),
    SIMULATED(ncclCommGetAsyncError, get_async_error),
    SIMULATED(ncclCommFinalize, finalize),
    SIMULATED(ncclCommDestroy, destroy),
    SIMULATED(ncclCommAbort, abort_communicator),
    SIMULATED(ncclGroupEnd, group_end),
    SIMULATED(ncclGroupStart,
              [] {
                ++group.depth;
                return ncclSuccess;
              }),
    SIMULATED(ncclGetVersion,
              [](int* version) {
                // The code of an injected failure stands for another version.
                call now{"ncclGetVersion"};
                *version = now.injected != 0 ? now.injected : NCCL_VERSION_CODE;
                return ncclSuccess;
              }),
    SIMULATED(ncclGetErrorString,
              [](ncclResult_t code) -> const char* {
                return code == ncclRemoteError ? "simulated remote error" : "simulated error";
              }),
    SIMULATED(ncclGetLastError, [](ncclComm_t) -> const char* { return ""; }),
    SIMULATED(ncclAllReduce,
              [](const void* in, void* out, std::size_t count, type kind, ncclRedOp_t op,
                 ncclComm_t comm, cudaStream_t on) {
                return issue("ncclAllReduce", {in, out, count, kind, op, 0}, comm, on);
              }),
    SIMULATED(ncclReduceScatter,
              [](const void* in, void* out, std::size_t count, type kind, ncclRedOp_t op,
                 ncclComm_t comm, cudaStream_t on) {
                return issue("ncclReduceScatter", {in, out, count, kind, op, 0}, comm, on);
              }),
    SIMULATED(ncclReduce,
              [](const void* in, void* out, std::size_t count, type kind, ncclRedOp_t op, int root,
                 ncclComm_t comm, cudaStream_t on) {
                return issue("ncclReduce", {in, out, count, kind, op, root}, comm, on);
              }),
    SIMULATED(ncclBroadcast,
              [](const void* in, void* out, std::size_t count, type kind, int root, ncclComm_t comm,
                 cudaStream_t on) {
                return issue("ncclBroadcast", {in, out, count, kind, ncclSum, root}, comm, on);
              }),
    SIMULATED(ncclAllGather,
              [](const void* in, void* out, std::size_t count, type kind, ncclComm_t comm,
                 cudaStream_t on) {
                return issue("ncclAllGather", {in, out, count, kind, ncclSum, 0}, comm, on);
              }),
    SIMULATED(ncclSend,
              [](const void* in, std::size_t count, type kind, int peer, ncclComm_t comm,
                 cudaStream_t on) {
                return issue("ncclSend", {in, nullptr, count, kind, ncclSum, peer}, comm, on);
              }),
    SIMULATED(
        ncclRecv,
        [](void* out, std::size_t count, type kind, int peer, ncclComm_t comm, cudaStream_t on) {
          return issue("ncclRecv", {nullptr, out, count, kind, ncclSum, peer}, comm, on);
        }),
};

} // namespace

void install_nccl(actors::detail::entry_points& table) {
  table.load_nccl = []() -> const char* {
    return call{"dlopen"} -> chosen.has_nccl ? nullptr : "libnccl.so.2: no such file";
  };
  table.find_in_nccl = [](const char* name) {
    bool is_there = functions.contains(name) && call{"dlsym"} -> chosen.missing_function != name;
    return is_there ? functions.at(name) : nullptr;
  };
}

} // namespace simulator
