#include "collectives/member.hpp"

#include "collectives/call_rules.hpp"

#include <numeric>

namespace actors::detail {

member::member(std::shared_ptr<engine> owner, std::shared_ptr<const roster> group, int rank)
    : engine_(std::move(owner)), device_(*engine_->device()), queue_(std::move(group), rank) {
  engine_->with_book([&](call_book& book) { book.join(queue_); });
}

member::~member() {
  engine_->with_book([&](call_book& book) { book.leave(queue_); });
}

member& member::of(const communicator& handle) {
  if (!handle)
    throw usage_error{"the communicator has no ranks"};
  return *handle.member_;
}

void member::prepare(call& made) const {
  check_call(made, queue_.rank(), queue_.size());
  if (made.args.in_on_device || made.args.out_on_device || device_.has_gpu()) [[unlikely]]
    check_memory(made, queue_.rank(), device_);
  if (is_transfer(made.args.what) && made.args.peer != no_rank)
    made.args.peer = group().ranks[made.args.peer];
  sign(made, queue_.rank(), engine_->job().sites);
}

communicator join_world(std::shared_ptr<engine> owner) {
  const placement& where = owner->job().where;
  int size = where.size();
  constexpr communicator_id world_id = 1;
  std::shared_ptr<const roster> group = owner->job().rosters.join(world_id, where.own().ranks, [&] {
    auto world = std::make_shared<roster>(roster{world_id, "world", std::vector<int>(size)});
    std::iota(world->ranks.begin(), world->ranks.end(), 0);
    return world;
  });
  int rank = owner->rank();
  return communicator{std::make_shared<member>(std::move(owner), std::move(group), rank)};
}

} // namespace actors::detail
