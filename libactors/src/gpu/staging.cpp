#include "gpu/staging.hpp"

#include "gpu/op_queue.hpp"
#include "protocol/call.hpp"
#include "reduce/reducer.hpp"

namespace actors::detail {

namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

/// A smaller share is not worth its copies and messages.
constexpr std::size_t least_share_bytes = std::size_t{64} << 10U;

} // namespace

staged_reduction::staged_reduction(const device_op& op, std::uint64_t on_link)
    : args(op), link(on_link), members(op.members), shares(op.in_counts) {
  if (op.op.user != nullptr) {
    user_op = op.op.user->copy(op.op.state);
    args.op.state = user_op.get();
  }
  if (op.what == operation::reduce_scatter) {
    shares.resize(members->size(), op.count);
    return;
  }
  std::size_t most = std::max(op.count / members->size() + 1, least_share_bytes / op.type->size);
  for (std::size_t left = op.count; shares.size() < members->size(); left -= shares.back())
    shares.push_back(std::min(most, left));
}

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

void staging::run(std::span<const staged_transfer> transfers, stream_handle stream) {
  begin(stream);
  std::map<std::pair<link_mail::address, operation>, std::deque<staged_transfer>> lanes;
  for (const staged_transfer& each : transfers)
    lanes[{each.peer, each.what}].push_back(each);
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
void staging::run(const staged_reduction& call, stream_handle stream) {
  begin(stream);
  const op_arguments& args = call.args;
  const std::vector<int>& members = *call.members;
  std::size_t element = args.type->size;
  std::size_t piece = std::max<std::size_t>(chunk_bytes / element, 1);
  bool takes_all = args.what != operation::reduce_scatter &&
                   (args.what != operation::reduce || args.rank == args.root);
  for (std::size_t done = 0; done < std::ranges::max(call.shares); done += piece) {
    auto for_each_piece = [&](auto use) {
      std::size_t offset = done * element;
      for (std::size_t member = 0; member < members.size(); ++member) {
        if (call.shares[member] > done)
          use(link_mail::address{call.link, members[member]}, offset,
              std::min(piece, call.shares[member] - done) * element);
        offset += call.shares[member] * element;
      }
    };
    for_each_piece([&](link_mail::address folder, std::size_t offset, std::size_t size) {
      mail_.send_chunk(folder, fetch(args.in + offset, size));
    });
    if (std::size_t own = call.shares[args.rank]; own > done)
      fold_piece(call, std::min(piece, own - done), done * element);
    if (takes_all)
      for_each_piece([&](link_mail::address folder, std::size_t offset, std::size_t /*size*/) {
        put(args.out + offset, mail_.take_chunk(folder));
      });
  }
  mail_.await_credits();
}

// A user's operator has no identity, so an exclusive scan with one sends rank 0 nothing to write.
void staging::fold_piece(const staged_reduction& call, std::size_t count, std::size_t offset) {
  const op_arguments& args = call.args;
  const std::vector<int>& members = *call.members;
  reducer op{args.op, *args.type, static_cast<int>(members.size())};
  bytes total(args.op.user == nullptr ? count * args.type->size : 0);
  op.identity(total.data(), count);
  for (int member : members) {
    bytes given = mail_.take_chunk({call.link, member});
    if (args.what == operation::exclusive_scan)
      mail_.send_chunk({call.link, member}, total);
    total.resize(given.size());
    if (member == members.front())
      op.start(total.data(), given.data(), count);
    else
      op.add(total.data(), total.data(), given.data(), count);
    if (args.what == operation::scan)
      mail_.send_chunk({call.link, member}, total);
  }
  if (is_scan(args.what))
    return;
  op.finish(total.data(), count);
  if (args.what == operation::reduce_scatter)
    put(args.out + offset, total);
  else if (args.what == operation::reduce)
    mail_.send_chunk({call.link, members[args.root]}, std::move(total));
  else
    for (int member : members)
      mail_.send_chunk({call.link, member}, total);
}

} // namespace actors::detail
