#pragma once

#include "actors/rank_context.hpp"
#include "actors/task.hpp"

#include <optional>
#include <type_traits>
#include <vector>

namespace actors::detail {

/// What all ranks of a process run, as the compiled core sees it. `index` counts those ranks.
class ACTORS_EXPORT body {
public:
  virtual ~body() = default;

  virtual bool is_coroutine() const = 0;

  /// Is called once, before any rank starts.
  virtual void prepare(std::size_t ranks) = 0;

  /// Runs one rank's part. The task of a blocking body never suspends.
  virtual task<> start(rank_context& self, std::size_t index) = 0;
};

template <class Returned>
struct body_traits {
  static constexpr bool is_coroutine = false;
  using value = std::remove_cvref_t<Returned>;
};

template <class T>
struct body_traits<task<T>> {
  static constexpr bool is_coroutine = true;
  using value = T;
};

/// A user's function as a `body`, with room for what each rank returns.
template <class Function>
class typed_body final : public body {
  using traits = body_traits<std::invoke_result_t<const Function&, rank_context&>>;
  using value = typename traits::value;
  static constexpr bool has_value = !std::is_void_v<value>;

public:
  /// What the ranks return together.
  using results = std::conditional_t<has_value, std::vector<value>, void>;

  explicit typed_body(Function function) : function_(std::forward<Function>(function)) {}

  bool is_coroutine() const override { return traits::is_coroutine; }

  void prepare([[maybe_unused]] std::size_t ranks) override {
    if constexpr (has_value)
      values_ = decltype(values_)(ranks);
  }

  task<> start(rank_context& self, [[maybe_unused]] std::size_t index) override {
    const auto& function = function_;
    if constexpr (traits::is_coroutine && has_value)
      values_[index].emplace(co_await function(self));
    else if constexpr (traits::is_coroutine)
      co_await function(self);
    else if constexpr (has_value)
      values_[index].emplace(function(self));
    else
      function(self);
    co_return;
  }

  /// What the ranks returned, in rank order.
  results take() {
    if constexpr (has_value) {
      std::vector<value> all;
      all.reserve(values_.size());
      for (std::optional<value>& each : values_)
        if (each)
          all.push_back(std::move(*each));
      return all;
    }
  }

private:
  Function function_;
  std::vector<std::optional<std::conditional_t<has_value, value, bool>>> values_;
};

} // namespace actors::detail
