#pragma once

#include "actors/collective_calls.hpp"
#include "actors/detail/buffer_parcels.hpp"
#include "actors/detail/encoded_args.hpp"

#include <optional>
#include <vector>

namespace actors::detail {

template <class T>
std::span<T, 1> single(T& value) {
  return std::span<T, 1>{std::addressof(value), 1};
}

/// The types that `check_same` can compare by their bytes, once any padding is cleared.
template <class T>
concept comparable_element =
    element<T> && (__has_builtin(__builtin_clear_padding) != 0 ||
                   std::has_unique_object_representations_v<T> || type_of<T>.name.empty());

template <class T>
void clear_padding([[maybe_unused]] T& value) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(std::addressof(value));
#endif
}

/// Collectives on values.
///
/// A value is one element or, where nothing is reduced, anything `structured`. The call
/// keeps its own copy, so a temporary will do in the async form too.
template <call_style Style>
class value_calls : public collective_calls<Style> {
  using completion = typename caller<Style>::completion;

  template <class T>
  using yield = typename caller<Style>::template yield<T>;

public:
  /// Returns the root's `value`.
  /// @param value What the root sends. Elsewhere it only gives the type.
  /// @root_param @label_param
  /// @must_agree the value's type, `root`, label.
  /// @rooted_call_errors
  template <collective_value T>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a plain one is moved
  yield<T> broadcast_value(T value, int root, const call_info& info = {}) const {
    if constexpr (!plain_value<T>) {
      auto describe = [root](encoding& held) {
        return detail::encoded_args_for<T>(operation::broadcast, held, detail::single(held), root);
      };
      return this->launch_holding(this->rank() == root ? detail::encoding_of(value) : encoding{},
                                  describe, info, &decode_result<T>);
    } else {
      auto describe = [root](T& held) {
        if constexpr (element<T>) {
          auto data = detail::single(held);
          return detail::args_for(operation::broadcast, data, data, root);
        } else {
          return detail::parcel_args_for(operation::broadcast, detail::bytes_of(held), &held, 1,
                                         root);
        }
      };
      return this->launch_holding(std::move(value), describe, info);
    }
  }

  /// Returns the combination of all ranks' values on the root, and nothing elsewhere.
  /// @param value This rank's term.
  /// @op_param @root_param @label_param
  /// @must_agree element type, `op`, `root`, label.
  /// @op_error @rooted_call_errors
  template <element T, operator_for<T> Op>
  yield<std::optional<T>> reduce_value(T value, const Op& op, int root,
                                       const call_info& info = {}) const {
    auto deliver = [is_root = this->rank() == root](T total) {
      return is_root ? std::optional<T>{total} : std::nullopt;
    };
    return this->launch_holding(value, reducing<T>(operation::reduce, op, root), info, deliver);
  }

  /// Returns the combination of all ranks' values.
  /// @param value This rank's term.
  /// @op_param @label_param
  /// @must_agree element type, `op`, label.
  /// @op_error @call_errors
  template <element T, operator_for<T> Op>
  yield<T> all_reduce_value(T value, const Op& op, const call_info& info = {}) const {
    return this->launch_holding(value, reducing<T>(operation::all_reduce, op), info);
  }

  /// Returns the combination of the values of ranks 0 to this one.
  /// @param value This rank's term.
  /// @scan_op_param @label_param
  /// @must_agree element type, `op`, label.
  /// @op_error @call_errors
  template <element T, scan_operator_for<T> Op>
  yield<T> scan_value(T value, const Op& op, const call_info& info = {}) const {
    return this->launch_holding(value, reducing<T>(operation::scan, op), info);
  }

  /// Returns the combination of the values of the ranks before this one. Rank 0 gets the identity
  /// of a built-in operator, or its own value under a `user_op`.
  /// @param value This rank's term.
  /// @scan_op_param @label_param
  /// @must_agree element type, `op`, label.
  /// @op_error @call_errors
  template <element T, scan_operator_for<T> Op>
  yield<T> exclusive_scan_value(T value, const Op& op, const call_info& info = {}) const {
    return this->launch_holding(value, reducing<T>(operation::exclusive_scan, op), info);
  }

  /// Returns all ranks' values, in rank order.
  /// @param value What this rank gives.
  /// @label_param
  /// @must_agree the value's type, label.
  /// @call_errors
  template <collective_value T>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a plain one is moved
  yield<std::vector<T>> all_gather_value(T value, const call_info& info = {}) const {
    return collect(operation::all_gather, std::move(value), this->size(), 0, info);
  }

  /// Returns all ranks' values on the root, and none elsewhere.
  /// @param value What this rank gives.
  /// @root_param @label_param
  /// @must_agree the value's type, `root`, label.
  /// @rooted_call_errors
  template <collective_value T>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a plain one is moved
  yield<std::vector<T>> gather_value(T value, int root, const call_info& info = {}) const {
    int expected = this->rank() == root ? this->size() : 0;
    return collect(operation::gather, std::move(value), expected, root, info);
  }

  /// Returns the root's `values[rank()]`.
  /// @param values One for each rank. Ignored off the root.
  /// @root_param @label_param
  /// @must_agree the value's type, `root`, label.
  /// @throws usage_error on the root, unless there is one value for each rank.
  /// @rooted_call_errors
  template <collective_value T>
    requires(std::default_initializable<T> && !std::same_as<T, bool>)
  yield<T> scatter_value(std::vector<T> values, int root, const call_info& info = {}) const {
    if (this->rank() != root)
      values = std::vector<T>(1);
    auto mine = static_cast<std::size_t>(this->rank() == root ? root : 0);
    if constexpr (!plain_value<T>) {
      auto describe = [root](std::vector<encoding>& held) {
        return detail::encoded_args_for<T>(operation::scatter, {}, held, root);
      };
      auto deliver = [mine](const std::vector<encoding>& held) {
        return detail::decode_result<T>(held[mine]);
      };
      return this->launch_holding(detail::encode_each(values), describe, info, deliver);
    } else {
      auto describe = [root, mine](std::vector<T>& held) {
        if constexpr (element<T>) {
          // With too few values there is no part of its own, and the core says what is wrong.
          auto out = mine < held.size() ? std::span{held}.subspan(mine, 1) : std::span<T>{held};
          return detail::args_for(operation::scatter, held, out, root);
        } else {
          return detail::parcel_args_for(operation::scatter, {}, held.data(), held.size(), root);
        }
      };
      auto deliver = [mine](std::vector<T> held) { return std::move(held[mine]); };
      return this->launch_holding(std::move(values), describe, info, deliver);
    }
  }

  /// Sends `parcels[r]` to rank r, and returns what each rank sent here.
  /// @param parcels Containers of elements, of any lengths, which within a process are moved and
  /// not copied; or any `structured` values.
  /// @label_param
  /// @must_agree the parcels' type, label.
  /// @throws usage_error unless there is one parcel for each rank.
  /// @call_errors
  template <received_value Parcel>
  yield<std::vector<Parcel>> exchange(std::vector<Parcel> parcels,
                                      const call_info& info = {}) const {
    if constexpr (!bytewise_parcel<Parcel>) {
      auto describe = [](std::vector<encoding>& held) {
        return detail::encoded_args_for<Parcel>(operation::exchange, {}, held);
      };
      std::vector<encoding> encoded = detail::encode_each(std::exchange(parcels, {}));
      return this->launch_holding(std::move(encoded), describe, info, &decode_each<Parcel>);
    } else {
      auto describe = [](std::vector<Parcel>& held) {
        return detail::parcel_args_for(operation::exchange, {}, held.data(), held.size());
      };
      return this->launch_holding(std::move(parcels), describe, info);
    }
  }

  /// Sends `parcels[r]` to rank r, and returns what each rank sent here, as new buffers of one
  /// axis.
  /// @param parcels Buffers of any sizes.
  /// @label_param
  /// @must_agree element type, memory, label.
  /// @throws usage_error unless there is one parcel for each rank, all of one type, and all in host
  ///   or all in device memory.
  /// @call_errors
  yield<std::vector<buffer>> exchange(std::vector<buffer> parcels,
                                      const call_info& info = {}) const {
    return this->launch_holding(
        buffer_parcels{std::move(parcels)}, [](buffer_parcels& held) { return held.describe(); },
        info, [](buffer_parcels held) { return held.deliver(); });
  }

  /// Gives a `mismatch` that names the ranks whose `value` differs, bit for bit, from the others'.
  /// @param value One element, or a string, vector or span.
  /// @label_param
  /// @must_agree element type, count, `value`, label.
  /// @call_errors
  template <class T>
    requires comparable_element<T> || (readable_data<T> && comparable_element<element_of<T>>)
  completion check_same(const T& value, const call_info& info = {}) const {
    if constexpr (!readable_data<T>) {
      return check_same(detail::single(value), info);
    } else {
      using item = element_of<T>;
      call_args args{
          .what = operation::check_same, .type = &type_of<item>, .in = detail::bytes_of(value)};
      if constexpr (std::has_unique_object_representations_v<item> ||
                    (type_of<item>.name.empty() && !type_of<item>.is_located)) {
        return this->launch(args, info);
      } else {
        std::vector<item> cleared(std::ranges::begin(value), std::ranges::end(value));
        for (item& each : cleared)
          detail::clear_padding(each);
        args.in = detail::bytes_of(cleared);
        return this->launch(args, info);
      }
    }
  }

  // Misuses: the error for each quotes the rule that it breaks.
  template <class T, rule Rule = misuse::in_moved_value<collective_value<T>>::first>
  void broadcast_value(T, ...) const = delete;
  template <class... Args, rule Rule = misuse::in_value<Args...>::first>
  void reduce_value(Args...) const = delete;
  template <class... Args, rule Rule = misuse::in_value<Args...>::first>
  void all_reduce_value(Args...) const = delete;
  template <class... Args, rule Rule = misuse::in_value<Args...>::first>
  void scan_value(Args...) const = delete;
  template <class... Args, rule Rule = misuse::in_value<Args...>::first>
  void exclusive_scan_value(Args...) const = delete;
  template <class T, rule Rule = misuse::in_moved_value<collective_value<T>>::first>
  void all_gather_value(T, ...) const = delete;
  template <class T, rule Rule = misuse::in_moved_value<collective_value<T>>::first>
  void gather_value(T, ...) const = delete;
  template <class T, rule Rule = misuse::in_moved_value<collective_value<T>>::first>
  void scatter_value(std::vector<T>, ...) const = delete;
  template <class T,
            rule Rule = misuse::in_moved_value<received_value<T> || std::same_as<T, buffer>>::first>
  void exchange(std::vector<T>, ...) const = delete;
  template <class T, rule Rule = misuse::in_value<T>::first>
    requires(!readable_data<T>)
  void check_same(const T&, ...) const = delete;

private:
  template <class T, class Op>
  static auto reducing(operation what, const Op& op, int root = 0) {
    return [what, &op, root](T& held) {
      auto data = detail::single(held);
      return detail::reducing_args_for(what, data, data, op, root);
    };
  }

  template <class T>
    requires(!plain_value<T>)
  auto collect(operation what, const T& value, int expected, int root,
               const call_info& info) const {
    struct values {
      encoding mine;
      std::vector<encoding> all;
    };
    auto describe = [what, root](values& held) {
      return detail::encoded_args_for<T>(what, held.mine, held.all, root);
    };
    auto deliver = [](values held) { return detail::decode_each<T>(std::move(held.all)); };
    std::vector<encoding> all(static_cast<std::size_t>(expected));
    return this->launch_holding(values{detail::encoding_of(value), std::move(all)}, describe, info,
                                deliver);
  }

  template <plain_value T>
  auto collect(operation what, T value, int expected, int root, const call_info& info) const {
    // std::vector<bool> packs its elements, so bools are collected as bytes.
    using stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;
    struct values {
      T mine;
      std::vector<stored> all;
    };
    std::vector<stored> all;
    if constexpr (element<T>)
      all.assign(static_cast<std::size_t>(expected), value);
    else
      all.resize(static_cast<std::size_t>(expected));
    auto describe = [what, root](values& held) {
      if constexpr (element<T>)
        return detail::args_for(what, detail::single(held.mine), held.all, root);
      else
        return detail::parcel_args_for(what, detail::bytes_of(held.mine), held.all.data(),
                                       held.all.size(), root);
    };
    auto deliver = [](values held) {
      if constexpr (std::same_as<T, bool>)
        return std::vector<bool>(held.all.begin(), held.all.end());
      else
        return std::move(held.all);
    };
    return this->launch_holding(values{std::move(value), std::move(all)}, describe, info, deliver);
  }
};

} // namespace actors::detail
