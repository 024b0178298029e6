#include "collectives/tree_agreement.hpp"

#include "reduce/reducer.hpp"
#include "transport/tuning.hpp"

#include <bit>
#include <utility>

namespace actors::detail {

// Within a host, tallies go up a binomial tree to its first member. Those members vote among
// themselves, and the tally comes back down the trees. So only one rank of a host uses the network,
// and none sends more than about log(members) packets, whatever the calls are.
tree_agreement::tree_agreement(links& wires, const communicator_info& info,
                               const link_layout& layout)
    : links_(wires), info_(info), layout_(layout) {
  if (layout.hosts.empty()) {
    plan_doubling(layout.rank, layout.size, [](int member) { return member; });
    return;
  }
  const std::vector<int>& near = layout.hosts[layout.own_host];
  auto place = static_cast<std::size_t>(std::ranges::find(near, layout.rank) - near.begin());
  std::vector<vote> down;
  for (std::size_t bit = 1; (place & bit) == 0 && place + bit < near.size(); bit *= 2) {
    votes_.push_back({vote::merge, near[place + bit]});
    down.push_back({vote::send, near[place + bit]});
  }
  if (int parent = near[place & (place - 1)]; place != 0)
    votes_.insert(votes_.end(), {{vote::send, parent}, {vote::adopt, parent}});
  else
    plan_doubling(static_cast<int>(layout.own_host), static_cast<int>(layout.hosts.size()),
                  [&](int host) { return layout.hosts[host].front(); });
  votes_.insert(votes_.end(), down.rbegin(), down.rend());
}

// Recursive doubling: in round k a voter swaps tallies with the one whose number differs in bit k.
// Voters beyond the largest power of two hand their tally to a partner first and adopt its tally
// at the end. Every tally is counted once.
template <class MemberAt>
void tree_agreement::plan_doubling(int own, int count, MemberAt member_at) {
  auto core = static_cast<int>(std::bit_floor(static_cast<unsigned>(count)));
  auto add = [&](vote::action what, int voter) { votes_.push_back({what, member_at(voter)}); };
  if (own >= core) {
    add(vote::send, own - core);
    add(vote::adopt, own - core);
    return;
  }
  if (own + core < count)
    add(vote::merge, own + core);
  for (int bit = 1; bit < core; bit *= 2) {
    add(vote::send, own ^ bit);
    add(vote::merge, own ^ bit);
  }
  if (own + core < count)
    add(vote::send, own + core);
}

tree_agreement::load tree_agreement::load_for(const call& made) const {
  const call_args& args = made.args;
  if (args.shape != extent::fixed || is_bare(args.what) || layout_.size == 1)
    return load::nothing;
  auto rounds = static_cast<std::size_t>(std::bit_width(layout_.size - 1U));
  std::size_t room =
      std::max(tuning::round_payload_bytes, tuning::agreement_payload_bytes / rounds);
  std::size_t input = made.input_bytes(layout_.size);
  bool has_one_input = args.what == operation::broadcast || args.what == operation::scatter;
  bool is_total = args.what == operation::all_reduce || args.what == operation::reduce;
  if (is_total && (layout_.may_regroup(args.op) || (layout_.size == 2 && args.op.user == nullptr)))
    return input <= room ? load::total : load::nothing;
  return input <= room / (has_one_input ? 1 : layout_.size) ? load::inputs : load::nothing;
}

void tree_agreement::begin(const call& made) {
  call_ = &made;
  tally_ = {made.fingerprint, made.fingerprint, made.balance};
  votes_done_ = 0;
  last_arrival_ = layout_.rank;
  load_ = load_for(made);
  inline_payload_.clear();
  std::span<const std::byte> in = made.args.in;
  if (load_ == load::total) {
    append_bytes(inline_payload_, in);
  } else if (load_ == load::inputs && !in.empty()) {
    tag head{static_cast<std::uint64_t>(layout_.rank), in.size()};
    inline_payload_.resize(head.entry_bytes());
    std::memcpy(inline_payload_.data(), &head, sizeof head);
    copy_bytes(inline_payload_.data() + sizeof head, in.data(), in.size());
  }
}

step_result tree_agreement::advance() {
  std::size_t before = votes_done_;
  while (votes_done_ < votes_.size() && try_vote(votes_[votes_done_]))
    ++votes_done_;
  if (votes_done_ < votes_.size())
    return votes_done_ > before ? step_result::moved : step_result::blocked;
  bool is_agreed = tally_.lowest_fingerprint == tally_.highest_fingerprint && tally_.balance == 0;
  return is_agreed ? step_result::complete : step_result::disagreed;
}

bool tree_agreement::try_vote(const vote& next) {
  route peer{info_.ranks[next.member], info_.id};
  if (next.what == vote::send)
    return links_.try_send(peer,
                           {.kind = packet_kind::ballot,
                            .tag = last_arrival_,
                            .serial = tally_.lowest_fingerprint,
                            .fingerprint = tally_.highest_fingerprint,
                            .bytes = tally_.balance},
                           inline_payload_);

  std::optional<packet_view> arrived = links_.peek(peer);
  bool was_awaited = std::exchange(is_awaiting_ballot_, !arrived);
  if (!arrived)
    return false;
  if (was_awaited)
    last_arrival_ = arrived->head.tag;
  ballot theirs{arrived->head.serial, arrived->head.fingerprint, arrived->head.bytes};
  if (next.what == vote::adopt) {
    tally_ = theirs;
    assign_bytes(inline_payload_, arrived->payload);
  } else {
    tally_ = {std::min(tally_.lowest_fingerprint, theirs.lowest_fingerprint),
              std::max(tally_.highest_fingerprint, theirs.highest_fingerprint),
              tally_.balance + theirs.balance};
    merge_payload(arrived->payload, next.member);
  }
  links_.pop(peer);
  return true;
}

// Both ends of a swap put the lower member's total first, so they get the same bits.
void tree_agreement::merge_payload(std::span<const std::byte> theirs, int from) {
  if (tally_.lowest_fingerprint != tally_.highest_fingerprint) {
    inline_payload_.clear();
  } else if (load_ == load::inputs) {
    append_bytes(inline_payload_, theirs);
  } else if (load_ == load::total) {
    bool is_first = layout_.rank < from;
    reducer{call_->args.op, *call_->args.type, layout_.size}.pair(
        inline_payload_.data(), is_first ? inline_payload_.data() : theirs.data(),
        is_first ? theirs.data() : inline_payload_.data(), call_->count);
  }
}

void tree_agreement::deliver() {
  const call_args& args = call_->args;
  if (args.out.empty())
    return;
  if (load_ == load::total) {
    copy_bytes(args.out.data(), inline_payload_.data(), inline_payload_.size());
    reducer{args.op, *args.type, layout_.size}.finish(args.out.data(), call_->count);
    return;
  }
  inputs_.resize(static_cast<std::size_t>(layout_.size));
  for (std::size_t at = 0; at < inline_payload_.size();) {
    auto head = load_element<tag>(&inline_payload_[at]);
    inputs_[head.member].in = &inline_payload_[at + sizeof head];
    at += head.entry_bytes();
  }
  inputs_[layout_.rank].out = args.out.data();
  perform_own(*call_, layout_.rank, {inputs_.data(), sizeof(peer_buffers), layout_.size});
}

} // namespace actors::detail
