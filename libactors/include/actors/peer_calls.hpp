#pragma once

#include "actors/value_calls.hpp"

#include <array>
#include <vector>

namespace actors {

namespace detail {

template <class Data>
call_args send_args_for(const Data& data, int to, tag with) {
  return {.what = operation::send,
          .in_on_device = is_on_device(data),
          .peer = to,
          .tag = with.value,
          .type = &type_of<element_of<Data>>,
          .in = bytes_of(data),
          .in_stream = stream_of(data)};
}

template <class Data>
call_args recv_args_for(Data& data, int from, tag with) {
  return {.what = operation::recv,
          .out_on_device = is_on_device(data),
          .peer = from,
          .tag = with.value,
          .type = &type_of<element_of<Data>>,
          .out = writable_bytes_of(data),
          .out_stream = stream_of(data)};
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
    return this->launch(send_args_for(data, to, with), info);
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
    return this->launch(recv_args_for(data, from, with), info);
  }

  /// `recv` with the tag 0.
  /// @param data Where the elements go.
  /// @from_param @label_param
  /// @transfer_contract
  template <target<Style> Data>
  completion recv(Data&& data, int from, const call_info& info = {}) const {
    return recv(data, from, tag{}, info);
  }

  /// Returns the elements of a send of any length, as in `recv_value<std::vector<int>>(0)`.
  /// @from_param @tag_param @label_param
  /// @must_agree element type and label, with the send.
  /// @peer_error @call_errors
  template <parcel Parcel>
  yield<Parcel> recv_value(int from, tag with, const call_info& info = {}) const {
    auto describe = [from, with](Parcel& held) {
      call_args args = parcel_args_for(operation::recv, {}, &held, 1, from);
      args.tag = with.value;
      return args;
    };
    return this->launch_holding(Parcel{}, describe, info);
  }

  /// `recv_value` with the tag 0.
  /// @from_param @label_param
  /// @must_agree element type and label, with the send.
  /// @peer_error @call_errors
  template <parcel Parcel>
  yield<Parcel> recv_value(int from, const call_info& info = {}) const {
    return recv_value<Parcel>(from, tag{}, info);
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
        std::array{send_args_for(in, to, with), recv_args_for(out, from, with)}, info);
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
  template <std::ranges::range Parcel, class... Rest,
            rule Rule =
                misuse::broken<misuse::check_value<Parcel>(), misuse::check_tag<Rest...>()>::first>
  void recv_value(int, const Rest&...) const = delete;
  template <class In, class Out, class... Rest,
            rule Rule = misuse::broken<misuse::check_source<Style, In>(),
                                       misuse::check_target<Style, Out>(),
                                       misuse::check_tag<Rest...>()>::first>
  void send_recv(In&&, int, Out&&, int, const Rest&...) const = delete;
};

} // namespace detail

} // namespace actors
