#include "collectives/buffer_claims.hpp"

#include "collectives/call_rules.hpp"
#include "collectives/make_room.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// Up to this many claims, comparing each costs less than an index.
constexpr std::size_t most_listed_claims = 32;

} // namespace

const pending_call* buffer_claims::find_conflict(const call_args& mine) const {
  for (const claim& other : listed_)
    if (overlap(mine.out, other.written) || overlap(mine.out, other.read) ||
        overlap(mine.in, other.written))
      return other.holder;
  if (indexed_.empty())
    return nullptr;
  for (const pending_call* other :
       {written_.find(mine.out), read_.find(mine.out), written_.find(mine.in)})
    if (other != nullptr)
      return other;
  return nullptr;
}

void buffer_claims::check_each(call_list calls) const {
  auto refuse_for = [](const pending_call& mine, std::string_view which, const call& holder) {
    refuse(mine.made,
           fmt::format("it shares memory with {} {} at {}, and one of them writes it", which,
                       call_name(holder.args.what, holder.args.shape), site_of(record_of(holder))));
  };
  for (const pending_call& each : calls)
    if (const pending_call* other = find_conflict(each.made.args))
      refuse_for(each, "the unfinished", other->made);

  if (calls.size() > most_listed_claims) {
    buffer_claims earlier;
    for (pending_call& each : calls) {
      if (const pending_call* other = earlier.find_conflict(each.made.args))
        refuse_for(each, "its own", other->made);
      earlier.add({&each, 1});
    }
    return;
  }
  for (const pending_call& each : calls) {
    const call_args& mine = each.made.args;
    for (const pending_call* other = calls.data(); other != &each; ++other)
      if (const call_args& theirs = other->made.args; overlap(mine.out, theirs.out) ||
                                                      overlap(mine.out, theirs.in) ||
                                                      overlap(mine.in, theirs.out))
        refuse_for(each, "its own", other->made);
  }
}

void buffer_claims::add(call_list calls) {
  if (listed_.size() + calls.size() > most_listed_claims) {
    add_to_index(calls);
    return;
  }
  make_room(listed_, listed_.size() + calls.size());
  for (const pending_call& each : calls)
    if (!each.made.args.in.empty() || !each.made.args.out.empty())
      listed_.push_back({each.made.args.in, each.made.args.out, &each});
}

void buffer_claims::add_to_index(call_list calls) try {
  for (const pending_call& each : calls) {
    const call_args& args = each.made.args;
    if (args.in.empty() && args.out.empty())
      continue;
    indexed_.insert({&each, {args.in, args.out, &each}});
    read_.add(args.in, each);
    written_.add(args.out, each);
  }
} catch (...) {
  remove(calls);
  throw;
}

void buffer_claims::remove(call_list calls) {
  std::erase_if(listed_, [&](const claim& each) {
    return overlap(std::as_bytes(std::span{each.holder, 1}), std::as_bytes(calls));
  });
  if (indexed_.empty())
    return;
  for (const pending_call& each : calls) {
    if (auto held = indexed_.extract(&each)) {
      read_.remove(held.mapped().read, each);
      written_.remove(held.mapped().written, each);
    }
  }
}

} // namespace actors::detail
