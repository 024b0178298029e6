#pragma once

#include "actors/value_calls.hpp"

#include <array>
#include <vector>

namespace actors {

namespace detail {

template <class Data>
call_args send_args_for(const Data& data, int to, tag with) {
  return {.what = operation::send,
          .in_on_device = detail::is_on_device(data),
          .peer = to,
          .tag = with.value,
          .type = &type_of<element_of<Data>>,
          .in = detail::bytes_of(data),
          .in_stream = detail::stream_of(data)};
}

template <class Data>
call_args recv_args_for(Data& data, int from, tag with) {
  return {.what = operation::recv,
          .out_on_device = detail::is_on_device(data),
          .peer = from,
          .tag = with.value,
          .type = &type_of<element_of<Data>>,
          .out = detail::writable_bytes_of(data),
          .out_stream = detail::stream_of(data)};
}

template <call_style Style>
class peer_calls;

} // namespace detail

/// Sends and receives to be posted as one, so that their order cannot deadlock. It refers to the
/// buffers and can be posted again and again.
class transfers {
public:
  /// Adds a send, and returns this object. Its arguments are checked when it is posted.
  /// @param data The elements to send. They must last as long as this is posted.
  /// @to_param @tag_param
  template <detail::source<detail::call_style::async> Data>
  transfers& send(Data&& data, int to, tag with = tag{}) {
    parts_.push_back(detail::send_args_for(data, to, with));
    return *this;
  }

  /// Adds a receive, and returns this object. Its arguments are checked when it is posted.
  /// @param data Where the elements go. It must last as long as this is posted.
  /// @from_param @tag_param
  template <detail::target<detail::call_style::async> Data>
  transfers& recv(Data&& data, int from, tag with = tag{}) {
    parts_.push_back(detail::recv_args_for(data, from, with));
    return *this;
  }

  // Misuses: the error for each quotes the rule that it breaks.
  template <
      class Data, class... Rest,
      detail::rule Rule = detail::misuse::in_send<detail::call_style::async, Data, Rest...>::first>
  void send(Data&&, int, const Rest&...) = delete;
  template <
      class Data, class... Rest,
      detail::rule Rule = detail::misuse::in_recv<detail::call_style::async, Data, Rest...>::first>
  void recv(Data&&, int, const Rest&...) = delete;

private:
  template <detail::call_style Style>
  friend class detail::peer_calls;

  std::vector<detail::call_args> parts_;
};

namespace detail {

/// Sends and receives.
///
/// The n-th send to a rank with one tag meets that rank's n-th receive with that tag.
template <call_style Style>
class peer_calls : public value_calls<Style> {
  using completion = typename caller<Style>::completion;

  template <class T>
  using yield = typename caller<Style>::template yield<T>;

public:
  /// Sends `data`. Completes once the receive is matched and `data` may be changed, at every size.
  /// @param data The elements to send.
  /// @to_param @tag_param @label_param
  /// @transfer_contract
  template <source<Style> Data>
  completion send(Data&& data, int to, tag with, const call_info& info = {}) const {
    return this->launch(detail::send_args_for(data, to, with), info);
  }

  /// `send` with the tag 0.
  /// @param data The elements to send.
  /// @to_param @label_param
  /// @transfer_contract
  template <source<Style> Data>
  completion send(Data&& data, int to, const call_info& info = {}) const {
    return send(data, to, tag{}, info);
  }

  /// Fills `data` from a send of the same length.
  /// @param data Where the elements go.
  /// @from_param @tag_param @label_param
  /// @transfer_contract
  template <target<Style> Data>
  completion recv(Data&& data, int from, tag with, const call_info& info = {}) const {
    return this->launch(detail::recv_args_for(data, from, with), info);
  }

  /// `recv` with the tag 0.
  /// @param data Where the elements go.
  /// @from_param @label_param
  /// @transfer_contract
  template <target<Style> Data>
  completion recv(Data&& data, int from, const call_info& info = {}) const {
    return recv(data, from, tag{}, info);
  }

  /// Fills the front of `data` from a send that is no longer, and returns the number of elements.
  /// A longer send is a `mismatch`.
  /// @param data Where the elements go, in host memory. The rest of it is left as it is.
  /// @from_param @tag_param @label_param
  /// @must_agree element type and label, with the send.
  /// @peer_error @call_errors
  template <target<Style> Data>
    requires(!placed_data<Data>)
  yield<std::size_t> recv_up_to(Data&& data, int from, tag with, const call_info& info = {}) const {
    auto describe = [&](std::size_t& count) {
      call_args args = detail::recv_args_for(data, from, with);
      args.shape = extent::at_most;
      args.received = &count;
      return args;
    };
    return this->launch_holding(std::size_t{0}, describe, info);
  }

  /// `recv_up_to` with the tag 0.
  /// @param data Where the elements go, in host memory. The rest of it is left as it is.
  /// @from_param @label_param
  /// @must_agree element type and label, with the send.
  /// @peer_error @call_errors
  template <target<Style> Data>
    requires(!placed_data<Data>)
  yield<std::size_t> recv_up_to(Data&& data, int from, const call_info& info = {}) const {
    return recv_up_to(data, from, tag{}, info);
  }

  /// Sends one value, and completes as `send` does. An element, or a vector or string of elements,
  /// goes as by `send`, so that any receive can take it. All else needs `recv_value`.
  /// @param value Anything `structured`. The async form keeps its own copy.
  /// @to_param @tag_param @label_param
  /// @must_agree the value's type and label, with the receive.
  /// @peer_error @call_errors
  template <sent_value T>
  completion send_value(const T& value, int to, tag with, const call_info& info = {}) const {
    auto describe = [to, with](const auto& held) {
      if constexpr (bytewise<T> && !bytewise_parcel<T>) {
        return detail::send_args_for(detail::single(held), to, with);
      } else {
        call_args args = detail::send_args_for(held, to, with);
        if constexpr (!plain_value<T>)
          args.type = &encoded_type_of<T>;
        return args;
      }
    };
    if constexpr (plain_value<T>)
      return this->launch_reading(value, describe, info);
    else
      return this->launch_reading(detail::encoding_of(value), describe, info);
  }

  /// `send_value` with the tag 0.
  /// @param value Anything `structured`. The async form keeps its own copy.
  /// @to_param @label_param
  /// @must_agree the value's type and label, with the receive.
  /// @peer_error @call_errors
  template <sent_value T>
  completion send_value(const T& value, int to, const call_info& info = {}) const {
    return send_value(value, to, tag{}, info);
  }

  /// Returns what a `send_value` of a `T` sent. A vector or string of elements also takes a `send`
  /// of any length, as in `recv_value<std::vector<int>>(0)`. From `no_rank` it returns `T()`.
  /// @from_param @tag_param @label_param
  /// @must_agree the value's type and label, with the send.
  /// @peer_error @call_errors
  template <received_value T>
  yield<T> recv_value(int from, tag with, const call_info& info = {}) const {
    auto describe = [from, with](auto& held) {
      if constexpr (bytewise<T> && !bytewise_parcel<T>) {
        auto data = detail::single(held);
        return detail::recv_args_for(data, from, with);
      } else {
        call_args args = detail::parcel_args_for(operation::recv, {}, &held, 1, from);
        args.tag = with.value;
        if constexpr (!plain_value<T>)
          args.type = &encoded_type_of<T>;
        return args;
      }
    };
    if constexpr (plain_value<T>) {
      return this->launch_holding(blank<T>(), describe, info);
    } else {
      auto deliver = [from](const encoding& held) {
        return from == no_rank ? blank<T>() : detail::decode_result<T>(held);
      };
      return this->launch_holding(encoding{}, describe, info, deliver);
    }
  }

  /// `recv_value` with the tag 0.
  /// @from_param @label_param
  /// @must_agree the value's type and label, with the send.
  /// @peer_error @call_errors
  template <received_value T>
  yield<T> recv_value(int from, const call_info& info = {}) const {
    return recv_value<T>(from, tag{}, info);
  }

  /// Sends `in` to one rank while it receives `out` from another, or from the same.
  /// @param in The elements to send.
  /// @to_param
  /// @param out Where the received elements go. It must be apart from `in`.
  /// @from_param @tag_param @label_param
  /// @transfer_contract
  template <source<Style> In, target<Style> Out>
  completion send_recv(In&& in, int to, Out&& out, int from, tag with,
                       const call_info& info = {}) const {
    return this->launch_together(
        std::array{detail::send_args_for(in, to, with), detail::recv_args_for(out, from, with)},
        info);
  }

  /// `send_recv` with the tag 0.
  /// @param in The elements to send.
  /// @to_param
  /// @param out Where the received elements go. It must be apart from `in`.
  /// @from_param @label_param
  /// @transfer_contract
  template <source<Style> In, target<Style> Out>
  completion send_recv(In&& in, int to, Out&& out, int from, const call_info& info = {}) const {
    return send_recv(in, to, out, from, tag{}, info);
  }

  /// Posts all of `group`, each part with the one label, and completes when all have.
  /// @param group The sends and receives. No receive may share memory with another part.
  /// @label_param
  /// @transfer_contract
  completion post(const transfers& group, const call_info& info = {}) const {
    return this->launch_together(group.parts_, info);
  }

  // Misuses: the error for each quotes the rule that it breaks.
  template <class Data, class... Rest, rule Rule = misuse::in_send<Style, Data, Rest...>::first>
  void send(Data&&, int, const Rest&...) const = delete;
  template <class Data, class... Rest, rule Rule = misuse::in_recv<Style, Data, Rest...>::first>
  void recv(Data&&, int, const Rest&...) const = delete;
  template <class Data, class... Rest,
            rule Rule = misuse::broken<misuse::check_host_target<Style, Data>(),
                                       misuse::check_tag<Rest...>()>::first>
  void recv_up_to(Data&&, int, const Rest&...) const = delete;
  template <class T, class... Rest,
            rule Rule = misuse::in_moved_value<sent_value<T>, Rest...>::first>
  void send_value(const T&, int, const Rest&...) const = delete;
  template <class T, class... Rest,
            rule Rule = misuse::in_moved_value<received_value<T>, Rest...>::first>
  void recv_value(int, const Rest&...) const = delete;
  template <class In, class Out, class... Rest,
            rule Rule = misuse::broken<misuse::check_source<Style, In>(),
                                       misuse::check_target<Style, Out>(),
                                       misuse::check_tag<Rest...>()>::first>
  void send_recv(In&&, int, Out&&, int, const Rest&...) const = delete;
};

} // namespace detail

} // namespace actors
