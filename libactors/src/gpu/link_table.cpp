#include "gpu/link_table.hpp"

#include "gpu/link_handshake.hpp"
#include "gpu/op_transfers.hpp"
#include "protocol/call.hpp"

namespace actors::detail {

namespace {

void discard_graphs_of(const device_link& link) {
  for (const std::weak_ptr<captured_graph>& each : link.graphs)
    if (std::shared_ptr<captured_graph> graph = each.lock())
      graph->discard();
}

} // namespace

bool link_table::has_link(std::span<const int> members) const {
  std::scoped_lock lock{mutex_};
  return links_.contains(members);
}

bool link_table::is_connected_for(const device_op& op) const {
  std::scoped_lock lock{mutex_};
  auto shared = links_.find(*op.members);
  if (op.what != operation::send)
    return shared != links_.end() && shared->second.comm != nullptr &&
           shared->second.carried.contains(op.what);
  return std::ranges::all_of(op.transfers, [&](const device_transfer& one) {
    if (one.peer == op.rank || one.bytes == 0)
      return true;
    if (shared != links_.end())
      return shared->second.connected.contains(one.peer);
    auto own = links_.find(pair_of(op, one));
    return own != links_.end() && !own->second.connected.empty();
  });
}

device_link* link_table::find(std::span<const int> members) {
  auto found = links_.find(members);
  return found == links_.end() ? nullptr : &found->second;
}

device_link& link_table::open(std::span<const int> members) {
  if (device_link* known = find(members))
    return *known;
  gpu_message::welcome welcome = meet({members.begin(), members.end()});
  device_link made{
      welcome.link, welcome.members,
      static_cast<int>(std::ranges::find(members, setup_.world_rank) - members.begin())};
  if (welcome.obstacle.empty())
    start_nccl(made, welcome);
  else
    note_staging(made, welcome.obstacle);
  ops_.begin_activity(op_queue::handing_over, setup_.limits.startup);
  std::scoped_lock lock{mutex_};
  return links_.emplace(std::move(welcome.members), std::move(made)).first->second;
}

// NCCL's id opens a port and starts a thread that only a complete rendezvous ends, so the first
// member makes it only when all have said hello and nothing stands in the way.
gpu_message::welcome link_table::meet(const std::vector<int>& members) {
  ops_.begin_activity("meeting the other ranks' GPUs", setup_.limits.startup);
  const gpu_info& own = setup_.device->take_gpu()->info();
  gpu_message::hello hello{members, host_identity(),      own.pci_bus_id, own.uuid, 0,
                           "",      setup_.allows_staging};
  try {
    if (!nccl_) {
      std::unique_ptr<const nccl_library> loaded = load_nccl();
      std::scoped_lock lock{mutex_};
      nccl_ = std::move(loaded);
    }
    hello.nccl_version = nccl_->version();
  } catch (const device_error& absence) {
    hello.nccl_absence = absence.what();
  }
  int self = setup_.world_rank;
  mail_.send(members.front(), {self, std::move(hello)});
  if (self == members.front()) {
    gpu_message::welcome reply = welcome_for(mail_.await_hellos(members));
    reply.link = mix(poll_pace::clock::now().time_since_epoch().count(), self);
    if (reply.obstacle.empty())
      reply.id = nccl_->make_id();
    for (int member : members)
      mail_.send(member, {self, reply});
  }
  gpu_message::welcome welcome = mail_.await_welcome(members);
  if (welcome.culprits.empty())
    return welcome;
  if (!std::ranges::binary_search(welcome.culprits, self) && ops_.await_stop(setup_.limits.startup))
    throw work_stopped{};
  throw device_error{welcome.obstacle};
}

void link_table::start_nccl(device_link& link, const gpu_message::welcome& welcome) {
  ops_.begin_activity("starting NCCL", setup_.limits.startup);
  link.tally = setup_.hooks.join_tally(welcome);
  nccl_->start(welcome.id, static_cast<int>(welcome.members.size()), link.rank,
               [&](nccl_comm handle) {
                 std::scoped_lock lock{mutex_};
                 living_.push_back(link.comm = handle);
               });
  settle(link.comm);
  meet_in_process(link);
}

void link_table::note_staging(const device_link& link, const std::string& reason) const {
  setup_.device->note_staging(reason);
  if (link.rank == 0)
    setup_.hooks.warn_of_staging(reason);
}

void link_table::settle(nccl_comm comm) const {
  ops_.require_running();
  if (!nccl_->is_busy(comm))
    return;
  for (poll_pace pace; nccl_->is_busy(comm); ops_.require_running())
    pace.pause();
}

void link_table::await_peers(const device_link& link, std::span<const nccl_call> transfers) const {
  if (link.tally->is_matched(link.rank))
    return;
  ops_.begin_activity("waiting for the other ranks of its process to launch",
                      setup_.limits.startup);
  for (poll_pace pace; !link.tally->is_matched(link.rank); ops_.require_running()) {
    if (pace.rest().count() > 0)
      for (const nccl_call& each : std::exchange(transfers, {}))
        mail_.send(link.members[each.peer], {setup_.world_rank, gpu_message::held_up{}});
    pace.pause();
  }
}

void link_table::meet_in_process(const device_link& link) const {
  if (!link.tally)
    return;
  link.tally->count_collective(link.rank);
  await_peers(link, {});
}

void link_table::launch(device_link& link, std::span<const nccl_call> calls, stream_handle stream) {
  if (calls.empty())
    return;
  ops_.require_running();
  nccl_->launch(link.comm, calls, stream);
  settle(link.comm);
  if (!is_transfer(calls.front().what)) {
    meet_in_process(link);
  } else if (link.tally) {
    for (const nccl_call& each : calls)
      link.tally->count(link.rank, each.peer);
    await_peers(link, calls);
  }
}

void link_table::check_health() const {
  std::scoped_lock lock{mutex_};
  for (const auto& [members, link] : links_)
    if (link.comm != nullptr)
      nccl_->is_busy(link.comm);
}

void link_table::drop_those_with(const std::set<int>& peers) {
  std::vector<nccl_comm> dropped;
  std::unique_lock lock{mutex_};
  std::erase_if(links_, [&](const auto& entry) {
    if (std::ranges::find_first_of(entry.first, peers) == entry.first.end())
      return false;
    discard_graphs_of(entry.second);
    if (std::erase(living_, entry.second.comm) > 0)
      dropped.push_back(entry.second.comm);
    return true;
  });
  lock.unlock();
  if (!dropped.empty())
    nccl_->abort([&, at = std::size_t{0}]() mutable {
      return at < dropped.size() ? dropped[at++] : nullptr;
    });
}

// NCCL frees a communicator only when the graphs that use it are gone.
void link_table::discard_graphs() {
  for (const auto& [members, link] : links_)
    discard_graphs_of(link);
}

// All members take their links in one order, since ending one may wait for the others.
void link_table::finalize_all() {
  discard_graphs();
  for (const auto& [members, link] : links_) {
    if (link.comm != nullptr) {
      nccl_->finalize(link.comm);
      settle(link.comm);
    }
  }
}

void link_table::destroy_all() {
  for (const auto& [members, link] : links_)
    if (link.comm != nullptr)
      nccl_->destroy(link.comm);
}

nccl_comm link_table::take_living() {
  std::scoped_lock lock{mutex_};
  if (living_.empty())
    return nullptr;
  nccl_comm last = living_.back();
  living_.pop_back();
  return last;
}

// One abort can wait for another communicator's stuck kernel, so all go in one group. The holder of
// the turn may yet start a communicator, until it has noticed the stop.
void link_table::abort_all() {
  auto next = [this] {
    nccl_comm found = take_living();
    for (bool is_free = false; found == nullptr && !is_free; found = take_living())
      is_free = ops_.await_free_turn();
    if (found == nullptr)
      discard_graphs();
    return found;
  };
  if (nccl_comm first = next())
    nccl_->abort([&] { return first != nullptr ? std::exchange(first, nullptr) : next(); });
}

} // namespace actors::detail
