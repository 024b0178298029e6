#include "gpu/staging.hpp"

#include "gpu/op_queue.hpp"
#include "protocol/call.hpp"
#include "reduce/reducer.hpp"

namespace actors::detail {

namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

/// A smaller share is not worth its copies and messages.
constexpr std::size_t least_share_bytes = std::size_t{64} << 10U;

/// The elements of the input that each member folds. They lie one after another.
std::vector<std::size_t> shares_of(const device_op& op) {
  std::size_t members = op.members->size();
  std::vector<std::size_t> shares = op.in_counts;
  if (op.what == operation::reduce_scatter)
    shares.resize(members, op.count);
  std::size_t most = std::max(op.count / members + 1, least_share_bytes / op.type->size);
  for (std::size_t left = op.count; shares.size() < members; left -= shares.back())
    shares.push_back(std::min(most, left));
  return shares;
}

} // namespace

void staging::note_progress() {
  ops_.begin_activity("staging it through the host", setup_.limits.peers);
}

// After this, a copy on the stream waits for nothing but the copy itself.
void staging::begin(stream_handle stream) {
  note_progress();
  stream_ = stream;
  stream_mark reached{setup_.device->take_gpu(), stream};
  for (poll_pace pace; !reached.has_passed(); ops_.require_running())
    pace.pause();
}

staging::bytes staging::fetch(const std::byte* from, std::size_t size) {
  bytes data(size);
  setup_.device->download(data.data(), from, size, stream_, on_verdict::wait_on);
  note_progress();
  return data;
}

void staging::put(std::byte* to, const bytes& data) {
  setup_.device->upload(to, data.data(), data.size(), stream_, on_verdict::wait_on);
  note_progress();
}

void staging::transfer(std::span<const staged_transfer> transfers, stream_handle stream) {
  begin(stream);
  std::map<std::pair<link_mail::address, operation>, std::deque<staged_transfer>> lanes;
  for (const staged_transfer& each : transfers)
    lanes[{each.peer, each.what}].push_back(each);
  for (const auto& [key, lane] : lanes)
    mail_.send(key.first.world_rank, {setup_.world_rank, gpu_message::held_up{}});
  while (!lanes.empty()) {
    bool has_moved = false;
    for (auto& [key, lane] : lanes) {
      auto& [what, peer, data, left] = lane.front();
      if (!(what == operation::send ? mail_.has_room(peer) : mail_.has_chunk(peer)))
        continue;
      std::size_t size = std::min(left, chunk_bytes);
      if (what == operation::send)
        mail_.send_chunk(peer, fetch(data, size));
      else
        put(data, mail_.take_chunk(peer));
      data += size;
      left -= size;
      if (left == 0)
        lane.pop_front();
      has_moved = true;
    }
    std::erase_if(lanes, [](const auto& each) { return each.second.empty(); });
    if (!has_moved)
      mail_.await_news();
  }
  mail_.await_credits();
}

// In each round, every member is sent the next piece of its share by all, folds those in rank
// order, and sends the result to the members that are to have it.
void staging::reduce(const device_op& op, std::uint64_t link, stream_handle stream) {
  begin(stream);
  const std::vector<int>& members = *op.members;
  std::vector<std::size_t> shares = shares_of(op);
  std::size_t element = op.type->size;
  std::size_t piece = std::max<std::size_t>(chunk_bytes / element, 1);
  bool takes_all =
      op.what != operation::reduce_scatter && (op.what != operation::reduce || op.rank == op.root);
  for (std::size_t done = 0; done < std::ranges::max(shares); done += piece) {
    auto for_each_piece = [&](auto use) {
      std::size_t offset = done * element;
      for (std::size_t member = 0; member < members.size(); ++member) {
        if (shares[member] > done)
          use(link_mail::address{link, members[member]}, offset,
              std::min(piece, shares[member] - done) * element);
        offset += shares[member] * element;
      }
    };
    for_each_piece([&](link_mail::address folder, std::size_t offset, std::size_t size) {
      mail_.send_chunk(folder, fetch(op.in + offset, size));
    });
    if (std::size_t own = shares[op.rank]; own > done)
      fold_piece(op, link, std::min(piece, own - done), done * element);
    if (takes_all)
      for_each_piece([&](link_mail::address folder, std::size_t offset, std::size_t /*size*/) {
        put(op.out + offset, mail_.take_chunk(folder));
      });
  }
  mail_.await_credits();
}

// A user's operator has no identity, so an exclusive scan with one sends rank 0 nothing to write.
void staging::fold_piece(const device_op& op, std::uint64_t link, std::size_t count,
                         std::size_t offset) {
  const std::vector<int>& members = *op.members;
  reducer fold{op.op, *op.type, static_cast<int>(members.size())};
  bytes total(op.op.user == nullptr ? count * op.type->size : 0);
  fold.identity(total.data(), count);
  for (int member : members) {
    bytes given = mail_.take_chunk({link, member});
    if (op.what == operation::exclusive_scan)
      mail_.send_chunk({link, member}, total);
    total.resize(given.size());
    if (member == members.front())
      fold.start(total.data(), given.data(), count);
    else
      fold.add(total.data(), total.data(), given.data(), count);
    if (op.what == operation::scan)
      mail_.send_chunk({link, member}, total);
  }
  if (is_scan(op.what))
    return;
  fold.finish(total.data(), count);
  if (op.what == operation::reduce_scatter)
    put(op.out + offset, total);
  else if (op.what == operation::reduce)
    mail_.send_chunk({link, members[op.root]}, std::move(total));
  else
    for (int member : members)
      mail_.send_chunk({link, member}, total);
}

} // namespace actors::detail
