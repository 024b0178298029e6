// An MPI program that knows nothing of libactors. Its first argument picks what it does on 3 ranks.
// A line that a report should name ends in a comment with "site:" and a word.

#include <mpi.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#if MPI_VERSION < 4
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] int MPI_Bcast_c(void*, MPI_Count, MPI_Datatype, int, MPI_Comm);
#endif

namespace {

using namespace std::chrono_literals;

constexpr int size = 3;
/// Well beyond the time after which a thread counts as stuck.
constexpr auto delay = 1s;

int rank = 0;
std::vector<std::string> arguments;
MPI_Comm world = MPI_COMM_WORLD;
std::array<int, 256> in;
std::array<int, 256> out;
std::vector<MPI_Datatype> made_types;

void expect(bool holds, const char* what) {
  if (holds)
    return;
  std::fprintf(stderr, "rank %d expected %s\n", rank, what);
  MPI_Abort(world, 99);
}

void wait_for(MPI_Request request) {
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int sum_of_ones(MPI_Comm on) {
  int value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, on);
  return value;
}

MPI_Comm copy_of(MPI_Comm original) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(original, &copy);
  return copy;
}

MPI_Comm make_ring(MPI_Comm from = world) {
  int length = 0;
  MPI_Comm_size(from, &length);
  int is_periodic = 1;
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Cart_create(from, 1, &length, &is_periodic, 0, &ring);
  return ring;
}

MPI_Datatype committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  made_types.push_back(type);
  return type;
}

void free_types() {
  for (MPI_Datatype type : std::exchange(made_types, {}))
    MPI_Type_free(&type);
}

MPI_Datatype row_of(int count, MPI_Datatype element) {
  MPI_Datatype row = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(count, element, &row);
  return committed(row);
}

MPI_Datatype struct_of(std::vector<MPI_Datatype> members, std::vector<int> lengths = {}) {
  lengths.resize(members.size(), 1);
  std::vector<MPI_Aint> offsets;
  offsets.reserve(members.size());
  for (std::size_t at = 0; at < members.size(); ++at)
    offsets.push_back(static_cast<MPI_Aint>(32 * at));
  MPI_Datatype made = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(static_cast<int>(members.size()), lengths.data(), offsets.data(),
                         members.data(), &made);
  return committed(made);
}

/// Each collective, by its name, with `count` of `type` for each peer. It is non-blocking if asked.
std::map<std::string, std::function<void()>> collectives(MPI_Comm on, int count, MPI_Datatype type,
                                                         bool blocks) {
  static const std::array at{0, 16, 32};
  static const std::array<MPI_Aint, size> bytes_at{0, 64, 128};
  std::array counts{count, count, count};
  std::array types{type, type, type};
  int* from = in.data();
  int* to = out.data();
#define BOTH(name, twin, ...)                                                                      \
  {#name, [=] {                                                                                    \
     MPI_Request request = MPI_REQUEST_NULL;                                                       \
     blocks ? MPI_##name(__VA_ARGS__) : MPI_##twin(__VA_ARGS__, &request);                         \
     wait_for(request);                                                                            \
   }}
#define EACH from, count, type
#define VARIED(buffer) buffer, counts.data(), at.data(), type
#define TYPED(buffer, places) buffer, counts.data(), (places).data(), types.data()
  return {BOTH(Barrier, Ibarrier, on),
          BOTH(Bcast, Ibcast, EACH, 0, on),
          BOTH(Reduce, Ireduce, from, to, count, type, MPI_MAX, 0, on),
          BOTH(Allreduce, Iallreduce, from, to, count, type, MPI_MAX, on),
          BOTH(Scan, Iscan, from, to, count, type, MPI_MAX, on),
          BOTH(Exscan, Iexscan, from, to, count, type, MPI_MAX, on),
          BOTH(Reduce_scatter, Ireduce_scatter, from, to, counts.data(), type, MPI_MAX, on),
          BOTH(Reduce_scatter_block, Ireduce_scatter_block, from, to, count, type, MPI_MAX, on),
          BOTH(Gather, Igather, EACH, to, count, type, 0, on),
          BOTH(Gatherv, Igatherv, EACH, VARIED(to), 0, on),
          BOTH(Scatter, Iscatter, EACH, to, count, type, 0, on),
          BOTH(Scatterv, Iscatterv, VARIED(from), to, count, type, 0, on),
          BOTH(Allgather, Iallgather, EACH, to, count, type, on),
          BOTH(Allgatherv, Iallgatherv, EACH, VARIED(to), on),
          BOTH(Alltoall, Ialltoall, EACH, to, count, type, on),
          BOTH(Alltoallv, Ialltoallv, VARIED(from), VARIED(to), on),
          BOTH(Alltoallw, Ialltoallw, TYPED(from, at), TYPED(to, at), on),
          BOTH(Neighbor_allgather, Ineighbor_allgather, EACH, to, count, type, on),
          BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, EACH, VARIED(to), on),
          BOTH(Neighbor_alltoall, Ineighbor_alltoall, EACH, to, count, type, on),
          BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, VARIED(from), VARIED(to), on),
          BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, TYPED(from, bytes_at), TYPED(to, bytes_at),
               on)};
}

/// Each way to make a communicator of all ranks.
std::map<std::string, std::function<void(MPI_Comm*)>> constructors() {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(world, &all);
  static const int one = 1;
  static const int next = (rank + 1) % size;
  static const int last = (rank + size - 1) % size;
  return {{"dup", [](MPI_Comm* made) { MPI_Comm_dup_with_info(world, MPI_INFO_NULL, made); }},
          {"idup",
           [](MPI_Comm* made) {
             MPI_Request request = MPI_REQUEST_NULL;
             MPI_Comm_idup(world, made, &request);
             wait_for(request);
           }},
          {"split", [](MPI_Comm* made) { MPI_Comm_split(world, 0, -rank, made); }},
          {"split_type",
           [](MPI_Comm* made) {
             MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made);
           }},
          {"create", [=](MPI_Comm* made) { MPI_Comm_create(world, all, made); }},
          {"create_group", [=](MPI_Comm* made) { MPI_Comm_create_group(world, all, 5, made); }},
          {"cart_sub", [](MPI_Comm* made) { MPI_Cart_sub(make_ring(), &one, made); }},
          {"graph",
           [](MPI_Comm* made) {
             MPI_Graph_create(world, size, std::array{1, 3, 4}.data(),
                              std::array{1, 0, 2, 1}.data(), 0, made);
           }},
          {"dist_graph",
           [](MPI_Comm* made) {
             MPI_Dist_graph_create(world, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, made);
           }},
          {"adjacent",
           [](MPI_Comm* made) {
             MPI_Dist_graph_create_adjacent(world, 1, &last, &one, 1, &next, &one, MPI_INFO_NULL, 0,
                                            made);
           }},
          {"merge", [](MPI_Comm* made) {
             MPI_Comm side = MPI_COMM_NULL;
             MPI_Comm both = MPI_COMM_NULL;
             MPI_Comm_split(world, rank == 0 ? 0 : 1, 0, &side);
             MPI_Intercomm_create(side, 0, world, rank == 0 ? 1 : 0, 7, &both);
             MPI_Bcast(in.data(), 1, MPI_INT, rank == 0 ? MPI_ROOT : 0, both);
             MPI_Intercomm_merge(both, rank == 0 ? 0 : 1, made);
           }}};
}

void use_everything() {
  MPI_Comm ring = make_ring();
  for (bool blocks : {true, false})
    for (auto& [name, call] : collectives(ring, 2, MPI_INT, blocks))
      call();
  for (auto& [name, make] : constructors()) {
    MPI_Comm made = MPI_COMM_NULL;
    make(&made);
    expect(sum_of_ones(made) == size, "a sum over all ranks");
    int topology = MPI_UNDEFINED;
    MPI_Topo_test(made, &topology);
    if (topology != MPI_UNDEFINED)
      collectives(made, 1, MPI_INT, true).at("Neighbor_alltoallv")();
    MPI_Comm_free(&made);
  }
  // In rings of one and two, both neighbours are the same member.
  MPI_Comm few = MPI_COMM_NULL;
  MPI_Comm_split(world, rank / 2, 0, &few);
  collectives(make_ring(few), 1, MPI_INT, true).at("Neighbor_allgather")();
  MPI_Request persistent = MPI_REQUEST_NULL;
  MPI_Allreduce_init(in.data(), out.data(), 1, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &persistent);
  MPI_Start(&persistent);
  wait_for(persistent);
  MPI_Request_free(&persistent);
}

/// Broadcasts with each rank's own count and type.
void bcast_as(std::array<std::pair<int, MPI_Datatype>, size> each) {
  MPI_Bcast(in.data(), each[rank].first, each[rank].second, 0, world);
}

void use_equal_signatures() {
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 2, 3, MPI_INT, &strided);
  bcast_as({{{1, row_of(4, MPI_INT)}, {4, MPI_INT}, {1, committed(strided)}}});
  bcast_as({{{2, MPI_2INT}, {4, MPI_INT32_T}, {1, struct_of({MPI_INT, MPI_CHAR}, {4, 0})}}});
  bcast_as({{{0, MPI_INT}, {0, MPI_DOUBLE}, {0, row_of(2, MPI_CHAR)}}});
  bcast_as({{{2, MPI_DOUBLE_INT},
             {2, struct_of({MPI_DOUBLE, MPI_INT})},
             {1, struct_of({MPI_DOUBLE, struct_of({MPI_INT, MPI_DOUBLE}), MPI_INT})}}});
  bcast_as({{{8, MPI_PACKED}, {2, MPI_INT}, {1, MPI_2INT}}});
  MPI_Datatype own = rank == 1 ? MPI_FLOAT : MPI_INT;
  MPI_Gather(in.data(), 1, own, out.data(), 4, MPI_PACKED, 0, world);
  MPI_Allgather(in.data(), 1, own, out.data(), 4, MPI_PACKED, world);
  // A freed handle comes back for another type.
  for (MPI_Datatype element : {MPI_INT, MPI_DOUBLE}) {
    free_types();
    bcast_as({{{1, row_of(2, element)}, {2, element}, {2, element}}});
  }
#if MPI_VERSION >= 4
  MPI_Datatype large = MPI_DATATYPE_NULL;
  MPI_Type_create_struct_c(2, std::array<MPI_Count, 2>{1, 2}.data(),
                           std::array<MPI_Count, 2>{0, 8}.data(),
                           std::array{MPI_FLOAT, MPI_INT}.data(), &large);
  bcast_as({{{1, committed(large)},
             {1, struct_of({MPI_FLOAT_INT, MPI_INT})},
             {1, struct_of({MPI_FLOAT, MPI_2INT})}}});
  if (rank == 0)
    MPI_Gatherv_c(in.data(), 1, MPI_INT, out.data(), std::array<MPI_Count, size>{1, 2, 3}.data(),
                  std::array<MPI_Aint, size>{0, 1, 3}.data(), MPI_INT, 0, world);
  else
    MPI_Gatherv_c(in.data(), rank + 1, MPI_INT, nullptr, nullptr, nullptr, MPI_INT, 0, world);
#endif
  free_types();
}

void give_junk_where_ignored() {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  auto* junk = reinterpret_cast<int*>(8);
  auto* junk_types = reinterpret_cast<MPI_Datatype*>(8);
  // NOLINTEND(performance-no-int-to-ptr)
  std::array ones{1, 1, 1};
  std::array at{0, 4, 8};
  std::array types{MPI_INT, MPI_INT, MPI_INT};
  if (rank == 0) {
    MPI_Gatherv(MPI_IN_PLACE, -7, MPI_DATATYPE_NULL, out.data(), ones.data(), at.data(), MPI_INT, 0,
                world);
    MPI_Scatter(in.data(), 1, MPI_INT, MPI_IN_PLACE, 99, MPI_DOUBLE, 0, world);
  } else {
    MPI_Gatherv(in.data(), 1, MPI_INT, junk, junk, junk, MPI_DATATYPE_NULL, 0, world);
    MPI_Scatter(junk, -rank, MPI_DATATYPE_NULL, out.data(), 1, MPI_INT, 0, world);
  }
  MPI_Allgather(MPI_IN_PLACE, rank, MPI_DATATYPE_NULL, out.data(), 1, MPI_INT, world);
  MPI_Alltoallw(MPI_IN_PLACE, junk, junk, junk_types, out.data(), ones.data(), at.data(),
                types.data(), world);
}

template <int>
void add(void* from, void* to, int*, MPI_Datatype*) {
  *static_cast<int*>(to) += *static_cast<int*>(from);
}

int sum_in_callback(MPI_Comm on, int, void*, void*) {
  sum_of_ones(on == MPI_COMM_SELF ? world : on);
  return MPI_SUCCESS;
}

void set_callback(MPI_Comm on) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_in_callback, &key, nullptr);
  MPI_Comm_set_attr(on, key, nullptr);
}

void use_callbacks_files_and_errors() {
  MPI_Op own = MPI_OP_NULL;
  MPI_Op_create(rank == 0 ? add<0> : add<1>, 1, &own);
  MPI_Allreduce(in.data(), out.data(), 1, MPI_INT, own, world);

  // A collective in a callback matches one outside.
  MPI_Comm copy = copy_of(world);
  if (rank == 0) {
    set_callback(copy);
    set_callback(MPI_COMM_SELF);
  } else {
    sum_of_ones(copy);
  }
  MPI_Comm_free(&copy);

  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(world, arguments.at(1).c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                &file);
  expect(MPI_File_write_ordered(file, in.data(), rank, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS,
         "to write a file");
  MPI_File_close(&file);

  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(world, &handler);
  expect(handler == MPI_ERRORS_ARE_FATAL, "the default error handler");
  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  if (rank == 1) {
    expect(MPI_Bcast(in.data(), 1, MPI_DATATYPE_NULL, 0, world) != MPI_SUCCESS, "a bad type");
    expect(MPI_Bcast(in.data(), -1, MPI_INT, 0, world) != MPI_SUCCESS, "a bad count");
    expect(MPI_Barrier(MPI_COMM_NULL) != MPI_SUCCESS, "a bad communicator");
    expect(MPI_Scan(in.data(), out.data(), 1, MPI_INT, MPI_OP_NULL, world) != MPI_SUCCESS,
           "a bad operator");
  }
  MPI_Comm_set_errhandler(world, handler);
  MPI_Errhandler_free(&handler);

  if (pid_t child = fork(); child == 0) {
    std::exit(0);
  } else {
    int status = 1;
    waitpid(child, &status, 0);
    expect(status == 0, "a child to exit well");
  }
  if (rank != 0)
    sum_of_ones(world);
}

void correct() {
#if MPI_VERSION < 4
  expect(MPI_Bcast_c == nullptr, "no function that its MPI lacks");
#endif
  use_everything();
  use_equal_signatures();
  give_junk_where_ignored();
  use_callbacks_files_and_errors();
}

/// Each rank is in one collective for long, while a thread of the others has yet to make it.
void threads_in_opposite_orders() {
  std::array both{copy_of(world), copy_of(world)};
  std::jthread other{[&] {
    std::this_thread::sleep_for(delay);
    sum_of_ones(both[1 - rank % 2]);
  }};
  sum_of_ones(both[rank % 2]);
}

/// Rank 0's broadcast is over long before rank 1 makes it, and rank 0 then waits for a message.
void wait_after_early_end() {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(world, rank / 2, 0, &pair);
  MPI_Comm second = copy_of(pair);
  std::array requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (rank == 0) {
    MPI_Ibcast(in.data(), 1, MPI_INT, 0, pair, requests.data());
    MPI_Irecv(out.data(), 1, MPI_INT, 2, 0, world, &requests[1]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    MPI_Barrier(second);
  } else if (rank == 1) {
    MPI_Barrier(second);
    MPI_Ibcast(in.data(), 1, MPI_INT, 0, pair, requests.data());
    wait_for(requests[0]);
  } else {
    std::this_thread::sleep_for(delay);
    MPI_Send(in.data(), 1, MPI_INT, 0, 0, world);
  }
}

/// Ranks 0 and 1 wait in opposite orders, but rank 0 needs only the slow root.
void wait_for_slow_root() {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(world, rank / 2, 0, &pair);
  if (rank == 2)
    std::this_thread::sleep_for(delay);
  if (rank == 1)
    MPI_Barrier(pair);
  MPI_Bcast(in.data(), 1, MPI_INT, 2, world);
  if (rank == 0)
    MPI_Barrier(pair);
}

/// wrong NAME blocking|non-blocking type|count
void wrong() {
  bool errs_in_type = rank == 1 && arguments.at(3) == "type";
  bool errs_in_count = rank == 1 && !errs_in_type;
  collectives(make_ring(), errs_in_count ? 1 : 2, errs_in_type ? MPI_FLOAT : MPI_INT,
              arguments.at(2) == "blocking")
      .at(arguments.at(1))();
}

void wrong_on_made() {
  MPI_Comm made = MPI_COMM_NULL;
  constructors().at(arguments.at(1))(&made);
  MPI_Allreduce(in.data(), out.data(), 1, MPI_INT, rank == 1 ? MPI_MAX : MPI_SUM, made);
}

void wrong_root() {
  MPI_Comm named = copy_of(world);
  MPI_Comm_set_name(named, "solver");
  std::printf("before the mistake\n");
  MPI_Bcast(in.data(), 4, MPI_INT, rank == 1 ? 1 : 0, named); // site: root
}

void opposite_orders() {
  std::array both{copy_of(world), copy_of(world)};
  for (int turn : {rank % 2, 1 - rank % 2}) {
    if (arguments.at(1) == "blocking") {
      MPI_Barrier(both[turn]);
      continue;
    }
    std::array requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Ibarrier(both[turn], requests.data());
    if (arguments.at(1) == "waitall")
      MPI_Ibarrier(MPI_COMM_SELF, &requests[1]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  }
}

void truncated() {
  if (arguments.at(1) == "returned")
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  if (MPI_Bcast(in.data(), rank == 1 ? 2 : 4, MPI_INT, 0, world) != MPI_SUCCESS)
    _exit(5);
}

/// Rank 1 is in MPI_Recv until rank 0 sees a file.
void late() {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 1)
    MPI_Recv(out.data(), 1, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE); // site: late
  MPI_Ibarrier(world, &request);
  if (rank == 0) {
    while (!std::filesystem::exists(arguments.at(1)))
      std::this_thread::sleep_for(10ms);
    MPI_Send(in.data(), 1, MPI_INT, 1, 0, world);
  }
  wait_for(request);
}

void written() {
  in[0] = rank == 0 ? 7 : 0;
  MPI_Bcast(in.data(), 1, rank == 1 ? MPI_FLOAT : MPI_INT, 0, world);
  std::printf("got %d\n", in[0]);
}

const std::map<std::string, std::function<void()>> scenes{
    {"correct", correct},
    {"threads", threads_in_opposite_orders},
    {"early-end", wait_after_early_end},
    {"slow-root", wait_for_slow_root},
    {"sum", [] { expect(sum_of_ones(world) == size, "a sum over all ranks"); }},
    {"wrong", wrong},
    {"wrong-on", wrong_on_made},
    {"root", wrong_root},
    {"orders", opposite_orders},
    {"truncated", truncated},
    {"late", late},
    {"written", written},
    {"twin", [] { collectives(world, 1, MPI_INT, rank != 1).at("Allreduce")(); }},
    {"skip", [] { rank == 1 ? 0 : sum_of_ones(world); }},
    {"own-halves", [] { MPI_Allgather(in.data(), 1, MPI_INT, out.data(), 1, MPI_FLOAT, world); }},
    {"bytes", [] { bcast_as({{{1, MPI_INT}, {4, MPI_BYTE}, {1, MPI_INT}}}); }},
    {"struct",
     [] {
       MPI_Datatype swapped = struct_of({MPI_INT, MPI_FLOAT});
       bcast_as({{{2, MPI_FLOAT_INT}, {2, swapped}, {2, MPI_FLOAT_INT}}});
     }},
    {"dims",
     [] {
       MPI_Comm grid = MPI_COMM_NULL;
       std::array dims = rank == 1 ? std::array{1, 3} : std::array{3, 1};
       MPI_Cart_create(world, 2, dims.data(), std::array{0, 0}.data(), 0, &grid);
     }},
    {"null-type", [] { MPI_Bcast(in.data(), 1, MPI_DATATYPE_NULL, 0, world); }},
    {"abort", [] { rank == 1 ? MPI_Abort(world, 42) : MPI_Barrier(world); }},
    {"exit", [] { rank == 1 ? std::exit(0) : void(MPI_Barrier(world)); }},
    {"exit-after-mismatch", [] {
       bcast_as({{{1, MPI_INT}, {1, MPI_FLOAT}, {1, MPI_INT}}});
       std::exit(0);
     }}};

} // namespace

int main(int argc, char** argv) {
  arguments.assign(argv + 1, argv + argc);
  // Some programs finalize this late, after the libraries' own handlers.
  bool finalizes_at_exit = arguments.at(0) == "sum";
  if (finalizes_at_exit)
    std::atexit([] {
      sum_of_ones(world);
      MPI_Finalize();
    });
  bool has_threads = arguments[0] == "threads" || arguments.back() == "multiple";
  int provided = 0;
  MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(world, &rank);
  scenes.at(arguments[0])();
  if (!finalizes_at_exit)
    MPI_Finalize();
}
