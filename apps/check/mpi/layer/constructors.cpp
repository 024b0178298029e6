// The calls that make communicators. Most are collectives on a parent, so the parent's key and the
// call's number there give all members one key with no message.

#include "layer/checks.hpp"
#include "layer/description.hpp"
#include "layer/handle_table.hpp"
#include "layer/hash.hpp"
#include "layer/requests.hpp"
#include "layer/wrappers.hpp"

#include <algorithm>

namespace check {

namespace {

// Each of these takes the arguments that come before the new communicator.

void duplicate(description&, MPI_Comm) {}

void dup_with_info(description&, MPI_Comm, MPI_Info) {}

void create(description&, MPI_Comm, MPI_Group) {}

void split(description& call, MPI_Comm, int color, int key) {
  call.add("color", color, ACTORS_FIELD_UNCHECKED);
  call.add("key", key, ACTORS_FIELD_UNCHECKED);
}

void split_type(description& call, MPI_Comm, int type, int, MPI_Info) {
  if (type != MPI_UNDEFINED)
    call.add("split_type", type, ACTORS_FIELD_OPTIONAL);
}

/// Empty, with the call taken for invalid, if there is no such array.
std::span<const int> array_of(description& call, const int* first, int count) {
  if (!call.expect(count == 0 || (count > 0 && first != nullptr)))
    return {};
  return {first, static_cast<std::size_t>(count)};
}

void add_flags(description& call, const char* name, std::span<const int> given) {
  std::vector<int> flags;
  for (int flag : given)
    flags.push_back(flag != 0 ? 1 : 0);
  call.add_list(name, flags);
}

void cart_create(description& call, MPI_Comm, int count, const int* dims, const int* periods,
                 int reorder) {
  call.add_list("dims", array_of(call, dims, count));
  add_flags(call, "periods", array_of(call, periods, count));
  call.add("reorder", reorder != 0 ? 1 : 0);
}

void cart_sub(description& call, MPI_Comm parent, const int* remain_dims) {
  int topology = MPI_UNDEFINED;
  PMPI_Topo_test(parent, &topology);
  int count = 0;
  if (call.expect(topology == MPI_CART))
    PMPI_Cartdim_get(parent, &count);
  add_flags(call, "remain_dims", array_of(call, remain_dims, count));
}

void graph_create(description& call, MPI_Comm, int count, const int* index, const int* edges,
                  int reorder) {
  if (!call.expect(count <= call.on().size()))
    return;
  std::span<const int> ends = array_of(call, index, count);
  std::uint64_t graph =
      mix_all(mix_all(0, ends), array_of(call, edges, ends.empty() ? 0 : ends.back()));
  call.add("nnodes", count);
  call.add("edges", static_cast<std::int64_t>(graph), ACTORS_FIELD_HIDDEN);
  call.add("reorder", reorder != 0 ? 1 : 0);
}

void dist_graph_create(description&, MPI_Comm, int, const int*, const int*, const int*, const int*,
                       MPI_Info, int) {}

void dist_graph_create_adjacent(description& call, MPI_Comm, int in_count, const int* sources,
                                const int*, int out_count, const int* destinations, const int*,
                                MPI_Info, int) {
  constexpr message edge{1, {"edge", 1, 1, 1, 0}};
  for (int source : array_of(call, sources, in_count))
    call.take(source, edge);
  for (int destination : array_of(call, destinations, out_count))
    call.give(destination, edge);
  call.merge_parts();
}

/// Such as "MPI_COMM_WORLD/split@3" for what MPI_Comm_split makes in call 3.
std::string derived_name(std::string_view parent, std::string_view call, std::uint64_t number) {
  constexpr std::size_t longest_parent = 60;
  std::string name{parent};
  if (parent.size() > longest_parent)
    name.replace(0, parent.size() - longest_parent, "...");
  call.remove_prefix(std::string_view{call.starts_with("MPI_Comm_") ? "MPI_Comm_" : "MPI_"}.size());
  return name.append("/").append(call).append("@").append(std::to_string(number));
}

enum class making : std::uint8_t {
  subset,
  /// It has the parent's members, and runs the attributes' callbacks.
  copy,
  /// The same, with a request. MPI gives the handle at once, but may not be asked about it yet.
  later_copy
};

template <auto Describe, making Kind = making::subset>
int constructor(const intercepted_call& call) {
  constexpr nested_calls nested =
      Kind == making::subset ? nested_calls::library : nested_calls::program;
  communicator* parent = find_communicator(argument<MPI_Comm>(call, 0));
  if (parent == nullptr)
    return pass_through(call, nested);
  description described{*parent};
  described.need_all();
  with_arguments(Describe, described, call);
  std::optional<actors_ticket> ticket =
      described.announce(call, Kind == making::later_copy ? ACTORS_NON_BLOCKING : ACTORS_BLOCKING);
  if (!ticket)
    return pass_through(call, nested);
  if (int result = settled(carry_out(call, nested)); result != MPI_SUCCESS)
    return result;

  constexpr std::size_t last = argument_count(Describe);
  if (Kind == making::later_copy)
    remember_request(*argument<const MPI_Request*>(call, last + 1), *ticket);
  if (MPI_Comm made = *argument<const MPI_Comm*>(call, last); made != MPI_COMM_NULL)
    track(made, std::make_unique<communicator>(
                    mix(parent->key, ticket->sequence),
                    derived_name(parent->name, call.name, ticket->sequence),
                    Kind == making::subset ? members_of(made) : parent->members));
  return MPI_SUCCESS;
}

/// A call that only the new members make. It is announced as the first on the new communicator,
/// which they tell from others by `origin` and by how often they have made such a one.
int from_group(const intercepted_call& call, std::string_view parent, std::uint64_t origin,
               MPI_Group group, const MPI_Comm* made) {
  std::vector<int> members = group_members(group);
  if (members.empty())
    return pass_through(call);
  auto& counts = handle_table<std::uint64_t, std::uint64_t>::instance();
  origin = mix_all(origin, members);
  std::uint64_t number = counts.find(origin).value_or(0) + 1;
  counts.put(origin, number);
  auto opened = std::make_unique<communicator>(
      mix(origin, number), derived_name(parent, call.name, number), std::move(members));
  description described{*opened};
  described.need_all();
  described.announce(call, ACTORS_BLOCKING);
  int result = settled(carry_out(call));
  if (result == MPI_SUCCESS)
    track(*made, std::move(opened));
  return result;
}

int create_group(const intercepted_call& call, MPI_Comm handle, MPI_Group group, int tag,
                 const MPI_Comm* made) {
  communicator* parent = find_communicator(handle);
  if (parent == nullptr)
    return pass_through(call);
  return from_group(call, parent->name, mix(~parent->key, tag), group, made);
}

int create_from_group(const intercepted_call& call, MPI_Group group, const char* tag, MPI_Info,
                      MPI_Errhandler, const MPI_Comm* made) {
  if (!is_checking() || tag == nullptr)
    return pass_through(call);
  return from_group(call, tag, mix_all(0, std::string_view{tag}), group, made);
}

/// Each side makes it as a collective on its own communicator. What it makes is not checked.
int create_intercommunicator(const intercepted_call& call, MPI_Comm handle, int leader) {
  communicator* side = find_communicator(handle);
  if (side == nullptr)
    return pass_through(call);
  description described{*side};
  described.add("local_leader", leader);
  described.announce(call, ACTORS_BLOCKING);
  return settled(carry_out(call));
}

/// An intercommunicator has no key, so the first member makes one up. All have just met in the
/// merge.
int merge_intercommunicator(const intercepted_call& call, MPI_Comm, int, const MPI_Comm* made) {
  int result = pass_through(call);
  if (result != MPI_SUCCESS || !is_checking())
    return result;
  std::vector<int> members = members_of(*made);
  if (members.empty())
    return result;
  static std::atomic<std::uint64_t> merges = 0;
  std::uint64_t number = ++merges;
  unseen_calls scope;
  PMPI_Bcast(&number, 1, MPI_UINT64_T, 0, *made);
  track(*made,
        std::make_unique<communicator>(mix_all(number, std::string_view{call.name}),
                                       "merged@" + std::to_string(number), std::move(members)));
  return result;
}

} // namespace

wrapper constructor_wrapper(std::string_view name) {
  return find_among(name,
                    {{"MPI_Comm_dup", constructor<duplicate, making::copy>},
                     {"MPI_Comm_dup_with_info", constructor<dup_with_info, making::copy>},
                     {"MPI_Comm_idup", constructor<duplicate, making::later_copy>},
                     {"MPI_Comm_idup_with_info", constructor<dup_with_info, making::later_copy>},
                     {"MPI_Comm_create", constructor<create>},
                     {"MPI_Comm_split", constructor<split>},
                     {"MPI_Comm_split_type", constructor<split_type>},
                     {"MPI_Cart_create", constructor<cart_create>},
                     {"MPI_Cart_sub", constructor<cart_sub>},
                     {"MPI_Graph_create", constructor<graph_create>},
                     {"MPI_Dist_graph_create", constructor<dist_graph_create>},
                     {"MPI_Dist_graph_create_adjacent", constructor<dist_graph_create_adjacent>},
                     {"MPI_Comm_create_group", typed<create_group>},
                     {"MPI_Comm_create_from_group", typed<create_from_group>},
                     {"MPI_Intercomm_create", typed<create_intercommunicator>},
                     {"MPI_Intercomm_merge", typed<merge_intercommunicator>}});
}

} // namespace check
