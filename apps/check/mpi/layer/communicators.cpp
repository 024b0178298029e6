#include "layer/communicators.hpp"

#include "layer/checks.hpp"
#include "layer/handle_table.hpp"
#include "layer/hash.hpp"
#include "layer/wrappers.hpp"

#include <algorithm>
#include <numeric>

namespace check {

namespace {

using communicator_table = handle_table<MPI_Comm, communicator*>;

/// The one that this thread is freeing, on which its attribute callbacks may still make calls.
thread_local communicator* being_freed = nullptr;

int world_rank() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

std::optional<neighborhood> read_topology(MPI_Comm handle, int rank) {
  int topology = MPI_UNDEFINED;
  PMPI_Topo_test(handle, &topology);
  int count = 0;
  if (topology == MPI_CART) {
    PMPI_Cartdim_get(handle, &count);
    std::vector<int> sides;
    for (int dimension = 0, lower = 0, upper = 0; dimension < count; ++dimension) {
      PMPI_Cart_shift(handle, dimension, 1, &lower, &upper);
      sides.insert(sides.end(), {lower, upper});
    }
    return neighborhood{sides, sides};
  }
  // MPI rejects a null array, even an empty one.
  if (topology == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(handle, rank, &count);
    std::vector<int> both(count + 1);
    PMPI_Graph_neighbors(handle, rank, count, both.data());
    both.pop_back();
    return neighborhood{both, both};
  }
  if (topology != MPI_DIST_GRAPH)
    return std::nullopt;
  int out_count = 0;
  int is_weighted = 0;
  PMPI_Dist_graph_neighbors_count(handle, &count, &out_count, &is_weighted);
  neighborhood found{std::vector<int>(count + 1), std::vector<int>(out_count + 1)};
  std::vector<int> weights(std::max(count, out_count) + 1);
  PMPI_Dist_graph_neighbors(handle, count, found.sources.data(), weights.data(), out_count,
                            found.destinations.data(), weights.data());
  found.sources.pop_back();
  found.destinations.pop_back();
  return found;
}

int free_communicator(const intercepted_call& call, const MPI_Comm* given) {
  if (given == nullptr)
    return call.proceed();
  MPI_Comm handle = *given;
  std::unique_ptr<communicator> freed{
      communicator_table::instance().take(handle).value_or(nullptr)};
  struct restorer {
    communicator* outer;
    ~restorer() { being_freed = outer; }
  } at_end{std::exchange(being_freed, freed.get())};
  int result = pass_through(call, nested_calls::program);
  if (result != MPI_SUCCESS && freed)
    track(handle, std::move(freed));
  return result;
}

int set_name(const intercepted_call& call, MPI_Comm handle, const char* name) {
  int result = call.proceed();
  if (communicator* named = find_communicator(handle);
      named != nullptr && result == MPI_SUCCESS && *name != '\0') {
    named->name = name;
    require(actors_rename(announcer, named->id, name));
  }
  return result;
}

} // namespace

communicator::communicator(std::uint64_t origin, std::string title, std::vector<int> ranks)
    : key(mix_all(origin, ranks)), name(std::move(title)), members(std::move(ranks)),
      rank(static_cast<int>(std::ranges::find(members, world_rank()) - members.begin())),
      id(actors_open(announcer, key, name.c_str(), members.data(), members.size())) {
  if (id == 0)
    give_up(actors_last_error());
}

communicator::~communicator() {
  if (actors_announcer* self = announcer)
    actors_close(self, id);
}

const neighborhood* communicator::neighbors() {
  if (!neighbors_)
    neighbors_ = read_topology(handle, rank);
  return neighbors_ ? &*neighbors_ : nullptr;
}

communicator* find_communicator(MPI_Comm handle) {
  if (!is_checking())
    return nullptr;
  if (std::optional<communicator*> found = communicator_table::instance().find(handle))
    return *found;
  return being_freed != nullptr && being_freed->handle == handle ? being_freed : nullptr;
}

void track(MPI_Comm handle, std::unique_ptr<communicator> opened) {
  opened->handle = handle;
  communicator_table::instance().put(handle, opened.release());
}

std::vector<int> group_members(MPI_Group group) {
  int rank = MPI_UNDEFINED;
  if (looks_valid(group, MPI_GROUP_NULL))
    PMPI_Group_rank(group, &rank);
  if (rank == MPI_UNDEFINED)
    return {};
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> places(size);
  std::iota(places.begin(), places.end(), 0);
  std::vector<int> ranks(size);
  MPI_Group world = MPI_GROUP_NULL;
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_translate_ranks(group, size, places.data(), world, ranks.data());
  PMPI_Group_free(&world);
  if (std::ranges::find(ranks, MPI_UNDEFINED) != ranks.end())
    ranks.clear();
  return ranks;
}

std::vector<int> members_of(MPI_Comm handle) {
  MPI_Group group = MPI_GROUP_NULL;
  PMPI_Comm_group(handle, &group);
  std::vector<int> ranks = group_members(group);
  PMPI_Group_free(&group);
  return ranks;
}

wrapper communicator_wrapper(std::string_view name) {
  return find_among(name, {{"MPI_Comm_free", typed<free_communicator>},
                           {"MPI_Comm_disconnect", typed<free_communicator>},
                           {"MPI_Comm_set_name", typed<set_name>}});
}

} // namespace check
