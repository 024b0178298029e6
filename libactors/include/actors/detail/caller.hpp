#pragma once

#include "actors/call_info.hpp"
#include "actors/detail/call_args.hpp"
#include "actors/request.hpp"

#include <memory>
#include <type_traits>
#include <utility>

namespace actors::detail {

/// One rank's part in one communicator.
class member;

/// Carries out a call. `self` is null for a communicator that has no ranks.
ACTORS_EXPORT void perform(member* self, const call_args& args, const call_info& info);

/// Carries out sends and receives together.
ACTORS_EXPORT void perform(member* self, std::span<const call_args> args, const call_info& info);

/// Starts one collective, or any number of sends and receives.
ACTORS_EXPORT request_handle start(const std::shared_ptr<member>& self,
                                   std::span<const call_args> args, const call_info& info,
                                   std::unique_ptr<held_values> values = nullptr);

enum class call_style : std::uint8_t { blocking, async };

/// Whether `Data` outlives a call. A temporary container would not outlive a non-blocking one.
template <class Data, call_style Style>
concept lasting = Style == call_style::blocking || std::ranges::borrowed_range<Data>;

template <class Data, call_style Style>
concept source = placed_data<Data> || (readable_data<Data> && lasting<Data, Style>);

template <class Data, call_style Style>
concept target = writable_placed_data<Data> || (writable_data<Data> && lasting<Data, Style>);

/// An output whose elements match those of `In`.
template <class Data, class In, call_style Style>
concept target_for =
    target<Data, Style> && type_of<element_of<Data>>.id == type_of<element_of<In>>.id;

struct deliver_whole {
  template <class Values>
  Values operator()(Values values) const {
    return values;
  }
};

template <class Result, class Values, class Deliver>
struct held_call final : held_result<Result> {
  held_call(Values held, Deliver to_result)
      : values(std::move(held)), deliver(std::move(to_result)) {}

  Result take() override { return deliver(std::move(values)); }

  Values values;
  Deliver deliver;
};

template <class Values>
struct held_input final : held_values {
  explicit held_input(Values held) : values(std::move(held)) {}

  Values values;
};

/// The two ways to make a call. Each operation is written once, on top of this.
template <call_style Style>
class caller {
public:
  /// This rank's number in the communicator, from 0.
  int rank() const { return rank_; }

  /// The number of ranks in the communicator.
  int size() const { return size_; }

protected:
  /// What a call without a value returns.
  using completion = std::conditional_t<Style == call_style::blocking, void, request>;

  /// What a call with a value returns.
  template <class T>
  using yield = std::conditional_t<Style == call_style::blocking, T, result<T>>;

  completion launch(const call_args& args, const call_info& info) const {
    if constexpr (Style == call_style::blocking)
      perform(member_.get(), args, info);
    else
      return request{start(member_, {&args, 1}, info)};
  }

  completion launch_together(std::span<const call_args> args, const call_info& info) const {
    if constexpr (Style == call_style::blocking)
      perform(member_.get(), args, info);
    else
      return request{start(member_, args, info)};
  }

  /// Makes the call `describe(values)`, and yields `deliver(values)`.
  template <class Values, class Describe, class Deliver = deliver_whole>
  auto launch_holding(Values values, Describe describe, const call_info& info,
                      Deliver deliver = {}) const {
    using value = std::invoke_result_t<Deliver, Values>;
    if constexpr (Style == call_style::blocking) {
      perform(member_.get(), describe(values), info);
      return deliver(std::move(values));
    } else {
      auto held = std::make_unique<held_call<value, Values, Deliver>>(std::move(values),
                                                                      std::move(deliver));
      call_args args = describe(held->values);
      return result<value>{start(member_, {&args, 1}, info, std::move(held))};
    }
  }

  /// Makes the call `describe(values)`, which only reads them.
  template <class Values, class Describe>
  completion launch_reading(Values&& values, Describe describe, const call_info& info) const {
    if constexpr (Style == call_style::blocking) {
      perform(member_.get(), describe(values), info);
    } else {
      auto held = std::make_unique<held_input<std::decay_t<Values>>>(std::forward<Values>(values));
      call_args args = describe(held->values);
      return request{start(member_, {&args, 1}, info, std::move(held))};
    }
  }

  std::shared_ptr<member> member_;
  int rank_ = no_rank;
  int size_ = 0;
};

} // namespace actors::detail
