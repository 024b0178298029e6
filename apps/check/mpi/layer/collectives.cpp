// What must agree in each collective. A function here takes the arguments that come before the
// communicator, which the blocking, non-blocking and persistent forms share. It reads none that MPI
// ignores.

#include "layer/checks.hpp"
#include "layer/description.hpp"
#include "layer/hash.hpp"
#include "layer/requests.hpp"
#include "layer/wrappers.hpp"

namespace check {

namespace {

using buffer = const void*;
using displacements = const void*;

/// The arguments for one direction of a call, which give a message for each peer.
class messages {
public:
  messages(element_count count, MPI_Datatype type) : count_(count), type_(type) {}
  messages(count_array counts, MPI_Datatype type) : counts_(counts), type_(type) {}
  messages(count_array counts, const MPI_Datatype* types) : counts_(counts), types_(types) {}

  message at(description& call, std::size_t peer) {
    if (!call.expect(!counts_ || counts_->first != nullptr) ||
        !call.expect(!types_ || *types_ != nullptr))
      return {};
    element_count count = counts_ ? (*counts_)[peer] : count_;
    if (count <= 0) {
      call.expect(count == 0);
      return {};
    }
    MPI_Datatype type = types_ ? (*types_)[peer] : type_;
    if (!last_ || type != type_)
      last_ = call.read(count, type).type;
    type_ = type;
    return {count, *last_};
  }

private:
  element_count count_ = 0;
  std::optional<count_array> counts_;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  std::optional<const MPI_Datatype*> types_;
  /// The signature of `type_`.
  std::optional<type_signature> last_;
};

bool is_in_place(buffer data) {
  return data == MPI_IN_PLACE; // NOLINT(performance-no-int-to-ptr)
}

void barrier(description& call) {
  call.need_all();
}

void bcast(description& call, buffer, element_count count, MPI_Datatype type, int root) {
  call.add("root", root);
  call.add_signature(call.read(count, type));
}

/// Returns whether there is anything to reduce.
bool reduction(description& call, element_count count, MPI_Datatype type, MPI_Op op) {
  message data = call.read(count, type);
  call.add_operator(op);
  call.add_signature(data);
  return data.bytes() != 0;
}

void scan(description& call, buffer, buffer, element_count count, MPI_Datatype type, MPI_Op op) {
  reduction(call, count, type, op);
}

void allreduce(description& call, buffer, buffer, element_count count, MPI_Datatype type,
               MPI_Op op) {
  call.need_all(reduction(call, count, type, op));
}

void reduce(description& call, buffer, buffer, element_count count, MPI_Datatype type, MPI_Op op,
            int root) {
  call.add("root", root);
  call.need_all(reduction(call, count, type, op) && call.on().rank == root);
}

void reduce_scatter(description& call, buffer, buffer, count_array counts, MPI_Datatype type,
                    MPI_Op op) {
  messages blocks{counts, type};
  element_count total = 0;
  std::uint64_t sizes = 0;
  for (int member = 0; member < call.on().size(); ++member) {
    message block = blocks.at(call, member);
    total += block.count;
    sizes = mix(sizes, block.bytes());
  }
  call.add("recvcounts", static_cast<std::int64_t>(sizes), ACTORS_FIELD_HIDDEN);
  call.need_all(reduction(call, total, type, op) && counts[call.on().rank] != 0);
}

using direction = void (description::*)(int, const message&);

/// A gather or a scatter, in which `own` moves one way and the root's `all` the other.
void rooted(description& call, int root, buffer data, messages own, direction own_way, messages all,
            direction root_way) {
  bool is_root = call.on().rank == root;
  bool stays = is_root && is_in_place(data);
  if (!stays)
    (call.*own_way)(root, own.at(call, 0));
  for (int member = 0; is_root && member < call.on().size(); ++member)
    if (!stays || member != root)
      (call.*root_way)(member, all.at(call, member));
}

// The types are left to the parts, since a root that uses MPI_PACKED allows each member its own.
void gather(description& call, buffer in, element_count in_count, MPI_Datatype in_type, buffer,
            element_count count, MPI_Datatype type, int root) {
  call.add("root", root);
  call.add_size(call.on().rank == root ? call.read(count, type) : call.read(in_count, in_type));
  rooted(call, root, in, {in_count, in_type}, &description::give, {count, type},
         &description::take);
}

void scatter(description& call, buffer, element_count count, MPI_Datatype type, buffer out,
             element_count out_count, MPI_Datatype out_type, int root) {
  call.add("root", root);
  call.add_size(call.on().rank == root ? call.read(count, type) : call.read(out_count, out_type));
  rooted(call, root, out, {out_count, out_type}, &description::take, {count, type},
         &description::give);
}

void gatherv(description& call, buffer in, element_count in_count, MPI_Datatype in_type, buffer,
             count_array counts, displacements, MPI_Datatype type, int root) {
  call.add("root", root);
  rooted(call, root, in, {in_count, in_type}, &description::give, {counts, type},
         &description::take);
}

void scatterv(description& call, buffer, count_array counts, displacements, MPI_Datatype type,
              buffer out, element_count out_count, MPI_Datatype out_type, int root) {
  call.add("root", root);
  rooted(call, root, out, {out_count, out_type}, &description::take, {counts, type},
         &description::give);
}

/// Also MPI_Alltoall: in both, all that any member sends or receives has one signature.
void allgather(description& call, buffer in, element_count in_count, MPI_Datatype in_type, buffer,
               element_count count, MPI_Datatype type) {
  message received = call.read(count, type);
  message sent = is_in_place(in) ? received : call.read(in_count, in_type);
  call.need_all(received.bytes() != 0);
  if (sent.type.pattern == 0)
    call.add_size(received);
  else
    call.add_signature(received);
  if (sent.bytes() != received.bytes() || sent.type.pattern != received.type.pattern) {
    call.give(call.on().rank, sent);
    call.take(call.on().rank, received);
  }
}

void with_all(description& call, messages sent, messages received) {
  for (int member = 0; member < call.on().size(); ++member) {
    call.give(member, sent.at(call, member));
    call.take(member, received.at(call, member));
  }
}

void allgatherv(description& call, buffer in, element_count in_count, MPI_Datatype in_type, buffer,
                count_array counts, displacements, MPI_Datatype type) {
  if (call.expect(counts.first != nullptr))
    with_all(call,
             is_in_place(in) ? messages{counts[call.on().rank], type} : messages{in_count, in_type},
             {counts, type});
}

/// `Types` is one datatype in the v form, and an array in the w form.
template <class Types>
void alltoall(description& call, buffer in, count_array in_counts, displacements, Types in_types,
              buffer, count_array counts, displacements, Types types) {
  messages received{counts, types};
  with_all(call, is_in_place(in) ? received : messages{in_counts, in_types}, received);
}

void with_neighbors(description& call, messages sent, messages received) {
  const neighborhood* peers = call.on().neighbors();
  call.expect(peers != nullptr);
  if (peers == nullptr)
    return;
  for (std::size_t at = 0; at < peers->destinations.size(); ++at)
    if (peers->destinations[at] != MPI_PROC_NULL)
      call.give(peers->destinations[at], sent.at(call, at));
  for (std::size_t at = 0; at < peers->sources.size(); ++at)
    if (peers->sources[at] != MPI_PROC_NULL)
      call.take(peers->sources[at], received.at(call, at));
  call.merge_parts();
}

/// Also MPI_Neighbor_alltoall.
void neighbor_allgather(description& call, buffer, element_count in_count, MPI_Datatype in_type,
                        buffer, element_count count, MPI_Datatype type) {
  with_neighbors(call, {in_count, in_type}, {count, type});
}

void neighbor_allgatherv(description& call, buffer, element_count in_count, MPI_Datatype in_type,
                         buffer, count_array counts, displacements, MPI_Datatype type) {
  with_neighbors(call, {in_count, in_type}, {counts, type});
}

template <class Types>
void neighbor_alltoall(description& call, buffer, count_array in_counts, displacements,
                       Types in_types, buffer, count_array counts, displacements, Types types) {
  with_neighbors(call, {in_counts, in_types}, {counts, types});
}

constexpr std::string_view non_blocking_prefix = "MPI_I";

template <auto Describe>
int collective(const intercepted_call& call) {
  constexpr std::size_t last = argument_count(Describe);
  communicator* on = find_communicator(argument<MPI_Comm>(call, last));
  if (on == nullptr)
    return pass_through(call);
  description described{*on};
  with_arguments(Describe, described, call);
  bool is_blocking = call.name[non_blocking_prefix.size() - 1] != non_blocking_prefix.back();
  std::optional<actors_ticket> ticket =
      described.announce(call, is_blocking ? ACTORS_BLOCKING : ACTORS_NON_BLOCKING);
  if (!ticket)
    return pass_through(call);
  int result = settled(carry_out(call));
  if (!is_blocking && result == MPI_SUCCESS)
    remember_request(*argument<const MPI_Request*>(call, last + 1), *ticket);
  return result;
}

/// The name of a collective's blocking form.
std::string blocking_name(std::string_view name) {
  if (std::string_view suffix = "_init"; name.ends_with(suffix))
    name.remove_suffix(suffix.size());
  if (!name.starts_with(non_blocking_prefix))
    return std::string{name};
  name.remove_prefix(non_blocking_prefix.size());
  return std::string{"MPI_"}
      .append(1, static_cast<char>(name.front() - 'a' + 'A'))
      .append(name.substr(1));
}

} // namespace

wrapper collective_wrapper(std::string_view name) {
  return find_among(
      blocking_name(name),
      {{"MPI_Barrier", collective<barrier>},
       {"MPI_Bcast", collective<bcast>},
       {"MPI_Reduce", collective<reduce>},
       {"MPI_Allreduce", collective<allreduce>},
       {"MPI_Scan", collective<scan>},
       {"MPI_Exscan", collective<scan>},
       {"MPI_Reduce_scatter_block", collective<allreduce>},
       {"MPI_Reduce_scatter", collective<reduce_scatter>},
       {"MPI_Gather", collective<gather>},
       {"MPI_Gatherv", collective<gatherv>},
       {"MPI_Scatter", collective<scatter>},
       {"MPI_Scatterv", collective<scatterv>},
       {"MPI_Allgather", collective<allgather>},
       {"MPI_Allgatherv", collective<allgatherv>},
       {"MPI_Alltoall", collective<allgather>},
       {"MPI_Alltoallv", collective<alltoall<MPI_Datatype>>},
       {"MPI_Alltoallw", collective<alltoall<const MPI_Datatype*>>},
       {"MPI_Neighbor_allgather", collective<neighbor_allgather>},
       {"MPI_Neighbor_allgatherv", collective<neighbor_allgatherv>},
       {"MPI_Neighbor_alltoall", collective<neighbor_allgather>},
       {"MPI_Neighbor_alltoallv", collective<neighbor_alltoall<MPI_Datatype>>},
       {"MPI_Neighbor_alltoallw", collective<neighbor_alltoall<const MPI_Datatype*>>}});
}

} // namespace check
