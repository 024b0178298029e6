#include "collectives/member.hpp"

#include "collectives/call_rules.hpp"

#include <numeric>

namespace actors::detail {

member::member(std::shared_ptr<engine> owner, std::shared_ptr<const communicator_info> info,
               int rank)
    : engine_(std::move(owner)), device_(*engine_->device()), queue_(std::move(info), rank) {
  engine_->join(queue_);
}

member::~member() {
  engine_->leave(queue_);
}

const std::shared_ptr<member>& member::shared(const communicator& handle) {
  if (!handle)
    throw usage_error{"the communicator has no ranks"};
  return handle.member_;
}

void member::prepare(call& made) const {
  check_call(made, queue_.rank(), queue_.size());
  if (made.args.in_on_device || made.args.out_on_device || device_.has_gpu()) [[unlikely]]
    engine_->gpu_calls().check_memory(made, queue_.rank());
  if (has_peer(made.args.what) && made.args.peer != no_rank)
    made.args.peer = info().ranks[made.args.peer];
  if (keeps_stacks_) [[unlikely]]
    engine_->sign_with_stack(made, queue_.rank());
  else
    sign(made, queue_.rank(), sites_);
}

communicator join_world(std::shared_ptr<engine> owner) {
  const placement& where = owner->job().where;
  int size = where.size();
  constexpr communicator_id world_id = 1;
  std::shared_ptr<const communicator_info> info =
      owner->job().communicator_infos.join(world_id, where.own().ranks, [&] {
        auto world = std::make_shared<communicator_info>(
            communicator_info{world_id, "world", std::vector<int>(size)});
        std::iota(world->ranks.begin(), world->ranks.end(), 0);
        return world;
      });
  int rank = owner->rank();
  return communicator{std::make_shared<member>(std::move(owner), std::move(info), rank)};
}

} // namespace actors::detail
