#pragma once

#include "actors/detail/service_front.hpp"

#include <caf/message.hpp>

#if !ACTORS_CAF_1
#include <caf/make_message.hpp>
#endif

namespace actors::detail {

/// What one rank's handler of `Request` yields.
template <class State, class Request>
using handled = typename body_traits<decltype(std::declval<State&>().handle(
    std::declval<rank_context&>(), std::declval<Request>()))>::value;

/// Runs a coroutine on every rank, notes refusals, and has `Combine` make the reply of the results.
template <class Request, class Function, class Combine>
class typed_request final : public group_request {
public:
  explicit typed_request(Function function) : body_(std::move(function)) {}

  bool is_coroutine() const override { return true; }
  std::string_view name() const override { return name_of<Request>(); }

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
    for (const std::exception_ptr& each : refusals_)
      if (each)
        std::rethrow_exception(each);
    if constexpr (std::is_void_v<typename typed_body<Function>::results>)
      return {};
    else
      return caf::make_message(Combine::combine(body_.take()));
  }

private:
  typed_body<Function> body_;
  std::vector<std::exception_ptr> refusals_;
};

/// The handlers that take `Request` for the whole group, with and without a deadline.
template <class State, class Request, class Combine>
caf::message_handler group_handlers_for(service_front& front) {
  auto ask = [&front](Request& request, std::optional<caf::timespan> patience) {
    auto on_each_rank = [kept = std::move(request)](rank_context& self) {
      return self.state<State>().handle(self, kept);
    };
    front.ask_group(std::make_unique<typed_request<Request, decltype(on_each_rank), Combine>>(
                        std::move(on_each_rank)),
                    patience);
  };
  return {[ask](Request& request) { ask(request, std::nullopt); },
          [ask](Request& request, caf::timespan patience) { ask(request, patience); }};
}

template <class State, class Message>
rank_request rank_request_for(Message message) {
  auto run = [kept = std::move(message)](rank_context& self) mutable -> caf::message {
    if constexpr (std::is_void_v<decltype(self.state<State>().receive(std::move(kept)))>) {
      self.state<State>().receive(std::move(kept));
      return {};
    } else {
      return caf::make_message(self.state<State>().receive(std::move(kept)));
    }
  };
  return {name_of<Message>(), std::move(run)};
}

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
