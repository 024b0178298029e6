#pragma once

#include "actors/detail/service_front.hpp"
#include "actors/structured.hpp"

#include <caf/message.hpp>

#if !ACTORS_CAF_1
#include <caf/make_message.hpp>
#endif

namespace actors {
template <class T>
class forwardable;
} // namespace actors

namespace actors::detail {

/// What one rank's handler of `Request` yields.
template <class State, class Request>
using handled = typename body_traits<decltype(std::declval<State&>().handle(
    std::declval<rank_context&>(), std::declval<Request>()))>::value;

/// A service in one process takes any type, and one in several does not start with such a type.
template <class T>
encoded_value encode_if_structured([[maybe_unused]] const T& value) {
  encoded_value bytes;
  if constexpr (structured<T>)
    detail::encode(bytes, value);
  return bytes;
}

/// Fills in all but the decoders. `Reply` is what one process gives, and may be void.
template <class Message, class Reply>
entry_codec describe_entry(bool is_for_group) {
  entry_codec entry{typeid(Message), name_of<Message>(), is_for_group};
  auto add = [&]<class T>(std::type_identity<T>) {
    if constexpr (structured<T>)
      entry.signature = mix(entry.signature, signature_of<T>.hash);
    else if constexpr (!std::is_void_v<T>)
      entry.unstructured = name_of<T>();
  };
  add(std::type_identity<Reply>{});
  add(std::type_identity<Message>{});
  return entry;
}

template <class Message, class Reply>
concept can_travel_with = structured<Message> && (std::is_void_v<Reply> || structured<Reply>);

/// Has every rank handle a request, notes refusals, and has `Combine` make the reply of the
/// results.
template <class State, class Request, class Combine>
class typed_request final : public group_request {
  struct on_each_rank {
    auto operator()(rank_context& self) const { return self.state<State>().handle(self, *request); }

    const Request* request;
  };

  using results = typename typed_body<on_each_rank>::results;

public:
  explicit typed_request(Request request) : request_(std::move(request)) {}

  static entry_codec codec() {
    entry_codec entry = describe_entry<Request, results>(true);
    if constexpr (can_travel_with<Request, results>) {
      entry.decode_request = [](const encoded_value& bytes) -> std::unique_ptr<group_request> {
        return std::make_unique<typed_request>(detail::decode<Request>(bytes));
      };
      entry.decode_reply =
          []([[maybe_unused]] const std::vector<encoded_value>& parts) -> caf::message {
        if constexpr (std::is_void_v<results>) {
          return {};
        } else {
          results all;
          for (const encoded_value& part : parts)
            for (auto&& each : detail::decode<results>(part))
              all.push_back(std::move(each));
          return caf::make_message(Combine::combine(std::move(all)));
        }
      };
    }
    return entry;
  }

  bool is_coroutine() const override { return true; }
  std::string_view name() const override { return name_of<Request>(); }
  std::type_index type() const override { return typeid(Request); }
  encoded_value encode() const override { return detail::encode_if_structured(request_); }

  void prepare(std::size_t ranks) override {
    body_.prepare(ranks);
    refusals_.resize(ranks);
  }

  task<> start(rank_context& self, std::size_t index) override {
    try {
      co_await body_.start(self, index);
    } catch (const refusal&) {
      refusals_[index] = std::current_exception();
    }
  }

  caf::message reply() override {
    throw_refusal();
    if constexpr (std::is_void_v<results>)
      return {};
    else
      return caf::make_message(Combine::combine(body_.take()));
  }

  encoded_value encode_results() override {
    throw_refusal();
    if constexpr (std::is_void_v<results>)
      return {};
    else
      return detail::encode_if_structured(body_.take());
  }

private:
  void throw_refusal() const {
    for (const std::exception_ptr& each : refusals_)
      if (each)
        std::rethrow_exception(each);
  }

  Request request_;
  typed_body<on_each_rank> body_{{&request_}};
  std::vector<std::exception_ptr> refusals_;
};

/// The handlers that take `Request` for the whole group, with and without a deadline.
template <class State, class Request, class Combine>
caf::message_handler group_handlers_for(service_front& front) {
  auto ask = [&front](Request& request, std::optional<caf::timespan> patience) {
    front.ask_group(std::make_unique<typed_request<State, Request, Combine>>(std::move(request)),
                    patience);
  };
  return {[ask](Request& request) { ask(request, std::nullopt); },
          [ask](Request& request, caf::timespan patience) { ask(request, patience); }};
}

template <class State, class Message>
concept receives_alone =
    requires(State& state, Message message) { state.receive(std::move(message)); };

template <class State, class Message>
concept receives =
    receives_alone<State, Message> || requires(State& state, rank_context& self, Message message) {
      state.receive(self, std::move(message));
    };

template <class State, class Message>
decltype(auto) call_receive(rank_context& self, Message& message) {
  if constexpr (receives_alone<State, Message>)
    return self.state<State>().receive(std::move(message));
  else
    return self.state<State>().receive(self, std::move(message));
}

template <class Returned>
struct reply_in {
  using type = Returned;
};

template <class T>
struct reply_in<forwardable<T>> {
  using type = T;
};

template <class State, class Message>
using receive_result =
    decltype(call_receive<State>(std::declval<rank_context&>(), std::declval<Message&>()));

/// What the client of a `Message` is answered with.
template <class State, class Message>
using received = typename reply_in<receive_result<State, Message>>::type;

template <class State, class Message>
class typed_message final : public rank_request {
  using reply = std::remove_cvref_t<received<State, Message>>;

public:
  explicit typed_message(Message message) : message_(std::move(message)) {}

  static entry_codec codec() {
    entry_codec entry = describe_entry<Message, reply>(false);
    if constexpr (can_travel_with<Message, reply>) {
      entry.decode_message = [](const encoded_value& bytes) -> std::shared_ptr<rank_request> {
        return std::make_shared<typed_message>(detail::decode<Message>(bytes));
      };
      entry.decode_reply =
          []([[maybe_unused]] const std::vector<encoded_value>& parts) -> caf::message {
        if constexpr (std::is_void_v<reply>)
          return {};
        else
          return caf::make_message(detail::decode<reply>(parts.at(0)));
      };
    }
    return entry;
  }

  std::string_view name() const override { return name_of<Message>(); }
  std::type_index type() const override { return typeid(Message); }
  encoded_value encode() const override { return detail::encode_if_structured(message_); }

  rank_outcome run(rank_context& self) override {
    using returned = receive_result<State, Message>;
    if constexpr (std::is_void_v<returned>) {
      call_receive<State>(self, message_);
      return {};
    } else if constexpr (std::is_same_v<returned, forwardable<reply>>) {
      return call_receive<State>(self, message_).take();
    } else {
      return {caf::make_message(call_receive<State>(self, message_))};
    }
  }

  encoded_value encode_reply([[maybe_unused]] const caf::message& given) const override {
    if constexpr (structured<reply>)
      return detail::encode_if_structured(given.get_as<reply>(0));
    else
      return {};
  }

private:
  Message message_;
};

/// Whether `Op` is a built-in operator that fits `T`, or a function that folds it.
template <auto Op, class T>
concept reduces =
    (std::convertible_to<decltype(Op), reduce_op> && operator_for<builtin_op<Op>, T>) ||
    std::is_invocable_r_v<T, decltype(Op), T, T>;

/// A list of `caf_signature`s. Adding two joins them.
template <class... Signatures>
struct signatures {
  template <class... More>
  signatures<Signatures..., More...> operator+(signatures<More...>) const;
};

template <class List>
struct actor_with {
  /// CAF has no typed actor without a signature.
  using type = caf::actor;
};

template <class First, class... Rest>
struct actor_with<signatures<First, Rest...>> {
  using type = caf::typed_actor<typename First::type, typename Rest::type...>;
};

template <class Reply, class Request>
using group_signatures =
    signatures<caf_signature<Reply, Request>, caf_signature<Reply, Request, caf::timespan>>;

/// An entry of a service's list adds nothing to an actor unless it says so.
struct service_entry {
  template <class State>
  using for_group = signatures<>;

  template <class State>
  using for_rank = signatures<>;

  template <class State>
  static caf::message_handler group_handlers(service_front& /*front*/) {
    return {};
  }

  template <class State>
  static caf::message_handler rank_handlers(service_rank_front& /*front*/) {
    return {};
  }
};

} // namespace actors::detail
