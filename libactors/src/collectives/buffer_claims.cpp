#include "collectives/buffer_claims.hpp"

#include "collectives/call_rules.hpp"
#include "collectives/make_room.hpp"

#include <fmt/format.h>

namespace actors::detail {

void buffer_claims::check_each(call_list calls) const {
  for (const pending_call& each : calls) {
    const call_args& mine = each.made.args;
    auto check_against = [&](const claim& other, std::string_view which) {
      if (!overlap(mine.out, other.written) && !overlap(mine.out, other.read) &&
          !overlap(mine.in, other.written))
        return;
      const call& holder = other.holder->made;
      refuse(each.made, fmt::format("it shares memory with {} {} at {}, and one of them writes it",
                                    which, call_name(holder.args.what, holder.args.shape),
                                    site_of(record_of(holder))));
    };
    for (const claim& other : holders_)
      check_against(other, "the unfinished");
    for (const pending_call* other = calls.data(); other != &each; ++other)
      check_against({other->made.args.in, other->made.args.out, other}, "its own");
  }
}

void buffer_claims::add(call_list calls) {
  make_room(holders_, holders_.size() + calls.size());
  for (const pending_call& each : calls)
    if (!each.made.args.in.empty() || !each.made.args.out.empty())
      holders_.push_back({each.made.args.in, each.made.args.out, &each});
}

void buffer_claims::remove(call_list calls) {
  std::erase_if(holders_, [&](const claim& each) {
    return overlap(std::as_bytes(std::span{each.holder, 1}), std::as_bytes(calls));
  });
}

} // namespace actors::detail
