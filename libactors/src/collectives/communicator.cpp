#include "actors/communicator.hpp"

#include "actors/detail/script.hpp"
#include "collectives/call_rules.hpp"
#include "collectives/member.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace actors {

namespace {

using detail::member;
using detail::operation;

struct split_choice {
  int color;
  int key;
};

/// This rank's part in the communicator `id` of the world ranks `ranks`. Only the first member in
/// each process makes the communicator info.
template <class MakeName>
std::shared_ptr<member> join(const std::shared_ptr<detail::engine>& owner,
                             detail::communicator_id id, std::vector<int> ranks, MakeName make_name,
                             detail::communicator_id shrinks = 0) {
  auto own = static_cast<int>(std::ranges::find(ranks, owner->rank()) - ranks.begin());
  detail::job_context& job = owner->job();
  auto info = job.communicator_infos.join(id, job.where.count_own(ranks), [&] {
    return std::make_shared<detail::communicator_info>(
        detail::communicator_info{id, make_name(), std::move(ranks), shrinks});
  });
  return std::make_shared<member>(owner, std::move(info), own);
}

/// A split or duplicate under way.
class derivation {
public:
  derivation(const std::shared_ptr<member>& parent, operation what, split_choice mine,
             const call_info& info)
      : parent_(parent), what_(what), mine_(mine), label_(info.label()) {
    detail::call made{.args = {.what = what}, .label = {}, .site = info.site()};
    if (!parent)
      detail::refuse(made, "the communicator has no ranks");
    if (mine.color < 0 && mine.color != no_color)
      detail::refuse(
          made,
          fmt::format("the colour {} is negative; to stay out, give actors::no_color", mine.color));
    number_ = parent->children + 1;
    choices_.resize(what == operation::split ? parent->info().ranks.size() : 0);
  }

  detail::call_args args() {
    return what_ == operation::split ? detail::args_for(what_, detail::single(mine_), choices_)
                                     : detail::call_args{.what = what_};
  }

  /// The new communicator, once the call is complete.
  communicator make() const {
    if (mine_.color == no_color)
      return {};
    std::vector<int> members;
    for (int rank = 0; rank < parent_->queue().size(); ++rank)
      if (choices_.empty() || choices_[rank].color == mine_.color)
        members.push_back(rank);
    if (!choices_.empty())
      std::ranges::stable_sort(members, {}, [&](int rank) { return choices_[rank].key; });
    for (int& rank : members)
      rank = parent_->info().ranks[rank];
    detail::communicator_id id = detail::mix(detail::mix(parent_->info().id, number_), mine_.color);
    return communicator{join(parent_->owner(), id, std::move(members), [this] { return name(); })};
  }

private:
  std::string name() const {
    std::string base = label_.empty() ? child_name(*parent_, what_, number_) : label_;
    return what_ == operation::split ? fmt::format("{}[{}]", base, mine_.color) : base;
  }

  std::shared_ptr<member> parent_;
  operation what_;
  split_choice mine_;
  std::string label_;
  std::uint64_t number_ = 0;
  std::vector<split_choice> choices_;
};

/// A shrink under way. A member that dropped the broken communicator would not be waited for.
struct pending_shrink {
  std::shared_ptr<member> broken;
  std::shared_ptr<member> shrink_communicator;
  std::string name;
};

communicator survivors_of(const member& shrinking, const std::string& name) {
  detail::communicator_id id = shrinking.info().id;
  return communicator{join(shrinking.owner(), detail::mix(id, 0),
                           shrinking.owner()->survivors_of(id), [&] { return name; })};
}

// Members make their collectives in one order, so they number their children alike.
template <detail::call_style Style>
struct deriver : detail::caller<Style> {
  explicit deriver(const detail::caller<Style>& parent) : detail::caller<Style>(parent) {}

  auto derive(operation what, split_choice mine, const call_info& info) const {
    auto made = this->launch_holding(
        derivation{this->member_, what, mine, info}, [](derivation& held) { return held.args(); },
        info, [](const derivation& held) { return held.make(); });
    ++this->member_->children;
    return made;
  }

  auto split_by_host(const call_info& info) const {
    const std::shared_ptr<member>& self = this->member_;
    return derive(operation::split, {self ? self->owner()->job().where.own().host : 0, 0}, info);
  }

  // The call is made on a shrink communicator, which has the members of the broken communicator and
  // a sequence of its own. So a rank that waits there is judged like any other.
  auto shrink(const call_info& info) {
    std::shared_ptr<member> parent = this->member_;
    detail::call_args args{.what = operation::shrink};
    if (!parent)
      detail::refuse({.args = args, .label = {}, .site = info.site()},
                     "the communicator has no ranks");
    const detail::communicator_info& broken = parent->info();
    std::uint64_t number = ++parent->shrinks;
    std::string name =
        info.label().empty() ? child_name(*parent, args.what, number) : std::string{info.label()};
    this->member_ = join(
        parent->owner(), detail::mix(detail::mix(broken.id, 0), number), broken.ranks,
        [&] { return broken.name; }, broken.id);
    return this->launch_holding(
        pending_shrink{parent, this->member_, std::move(name)},
        [&](pending_shrink& /*held*/) { return args; }, info,
        [](const pending_shrink& held) {
          return survivors_of(*held.shrink_communicator, held.name);
        });
  }
};

} // namespace

communicator::communicator(std::shared_ptr<member> self) {
  rank_ = self->queue().rank();
  size_ = self->queue().size();
  member_ = std::move(self);
}

const std::string& communicator::name() const {
  return member::of(*this).info().name;
}

int communicator::local_rank() const {
  const member& self = member::of(*this);
  const detail::placement& where = self.owner()->job().where;
  if (!where.spans_hosts())
    return rank_;
  return static_cast<int>(
      std::ranges::count_if(std::span{self.info().ranks}.first(rank_),
                            [&](int rank) { return where.is_on_this_host(rank); }));
}

int communicator::world_rank(int rank) const {
  if (rank < 0 || rank >= size_)
    throw usage_error{fmt::format("rank {} is out of range for a communicator of {}", rank, size_)};
  return member_->info().ranks[rank];
}

communicator communicator::split(int color, int key, const call_info& info) const {
  return deriver{*this}.derive(operation::split, {color, key}, info);
}

communicator communicator::split_by_host(const call_info& info) const {
  return deriver{*this}.split_by_host(info);
}

communicator communicator::duplicate(const call_info& info) const {
  return deriver{*this}.derive(operation::duplicate, {}, info);
}

communicator communicator::shrink(const call_info& info) const {
  return deriver{*this}.shrink(info);
}

result<communicator> async_communicator::shrink(const call_info& info) const {
  return deriver{*this}.shrink(info);
}

result<communicator> async_communicator::split(int color, int key, const call_info& info) const {
  return deriver{*this}.derive(operation::split, {color, key}, info);
}

result<communicator> async_communicator::split_by_host(const call_info& info) const {
  return deriver{*this}.split_by_host(info);
}

result<communicator> async_communicator::duplicate(const call_info& info) const {
  return deriver{*this}.derive(operation::duplicate, {}, info);
}

std::string detail::child_name(const member& parent, operation what, std::uint64_t number) {
  constexpr std::size_t longest_lineage = 60;
  const std::string& lineage = parent.info().name;
  return fmt::format("{}/{}{}", lineage.size() > longest_lineage ? "..." : lineage,
                     detail::call_name(what, detail::extent::fixed), number);
}

std::shared_ptr<member> detail::join_twin(const member& parent, communicator_id id,
                                          const std::string& name) {
  return join(parent.owner(), id, parent.info().ranks, [&] { return name; });
}

void detail::start_following(const communicator& ranks, script lines) {
  member& self = member::of(ranks);
  self.owner()->with_lock([&] { self.queue().follow(std::move(lines)); });
}

void detail::stop_following(const communicator& ranks) {
  member& self = member::of(ranks);
  self.owner()->with_lock([&] { self.queue().stop_following(); });
}

} // namespace actors
