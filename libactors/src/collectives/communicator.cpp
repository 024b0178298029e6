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
    choices_.resize(what == operation::split ? parent->group().ranks.size() : 0);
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
    auto own =
        static_cast<int>(std::ranges::find(members, parent_->queue().rank()) - members.begin());

    detail::communicator_id id =
        detail::mix(detail::mix(parent_->group().id, number_), mine_.color);
    auto group = parent_->owner()->job().rosters.join(id, members.size(), [&] {
      for (int& rank : members)
        rank = parent_->group().ranks[rank];
      return std::make_shared<detail::roster>(detail::roster{id, name(), std::move(members)});
    });
    return communicator{std::make_shared<member>(parent_->owner(), std::move(group), own)};
  }

private:
  std::string name() const {
    constexpr std::size_t longest_lineage = 60;
    std::string base = label_;
    if (base.empty()) {
      const std::string& lineage = parent_->group().name;
      base = fmt::format("{}/{}{}", lineage.size() > longest_lineage ? "..." : lineage,
                         detail::call_name(what_, detail::extent::fixed), number_);
    }
    return what_ == operation::split ? fmt::format("{}[{}]", base, mine_.color) : base;
  }

  std::shared_ptr<member> parent_;
  operation what_;
  split_choice mine_;
  std::string label_;
  std::uint64_t number_ = 0;
  std::vector<split_choice> choices_;
};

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
};

/// All ranks of a job are in one process, and so on one host.
constexpr split_choice this_host{0, 0};

} // namespace

communicator::communicator(std::shared_ptr<member> self) {
  rank_ = self->queue().rank();
  size_ = self->queue().size();
  member_ = std::move(self);
}

const std::string& communicator::name() const {
  return member::of(*this).group().name;
}

int communicator::local_rank() const {
  return member::of(*this).queue().rank();
}

int communicator::world_rank(int rank) const {
  if (rank < 0 || rank >= size_)
    throw usage_error{fmt::format("rank {} is out of range for a communicator of {}", rank, size_)};
  return member_->group().ranks[rank];
}

communicator communicator::split(int color, int key, const call_info& info) const {
  return deriver{*this}.derive(operation::split, {color, key}, info);
}

communicator communicator::split_by_host(const call_info& info) const {
  return deriver{*this}.derive(operation::split, this_host, info);
}

communicator communicator::duplicate(const call_info& info) const {
  return deriver{*this}.derive(operation::duplicate, {}, info);
}

result<communicator> async_communicator::split(int color, int key, const call_info& info) const {
  return deriver{*this}.derive(operation::split, {color, key}, info);
}

result<communicator> async_communicator::split_by_host(const call_info& info) const {
  return deriver{*this}.derive(operation::split, this_host, info);
}

result<communicator> async_communicator::duplicate(const call_info& info) const {
  return deriver{*this}.derive(operation::duplicate, {}, info);
}

void detail::start_following(const communicator& ranks, script lines) {
  member& self = member::of(ranks);
  self.owner()->with_book([&](call_book& /*book*/) { self.queue().follow(std::move(lines)); });
}

void detail::stop_following(const communicator& ranks) {
  member& self = member::of(ranks);
  self.owner()->with_book([&](call_book& /*book*/) { self.queue().stop_following(); });
}

} // namespace actors
