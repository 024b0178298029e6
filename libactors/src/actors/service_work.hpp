#pragma once

// What a service gives its dispatcher to do.

#include "actors/client_errors.hpp"
#include "actors/versions.hpp"
#include "job/dispatcher.hpp"

namespace actors::detail {

/// Answers one request, from any thread. An empty one answers nobody.
struct ticket {
  caf::actor front;
  std::uint64_t promise = 0;

  void answer(caf::message result, caf::error failure = {}) const {
    if (front)
      send_message(front, reply_message{promise, std::move(result), std::move(failure)});
  }
};

class promised_request final : public assignment {
public:
  promised_request(std::unique_ptr<group_request> work, ticket reply_to)
      : work_(std::move(work)), reply_to_(std::move(reply_to)) {}

  body& work() override { return *work_; }

  void finish(const std::exception_ptr& verdict) override {
    try {
      if (verdict)
        std::rethrow_exception(verdict);
      reply_to_.answer(work_->reply());
    } catch (...) {
      reply_to_.answer({}, error_for(std::current_exception()));
    }
  }

  void reject(rejection why) override { reply_to_.answer({}, error_for(why)); }

private:
  std::unique_ptr<group_request> work_;
  ticket reply_to_;
};

class promised_message final : public rank_assignment {
public:
  promised_message(rank_request work, ticket reply_to)
      : work_(std::move(work)), reply_to_(std::move(reply_to)) {}

  std::string_view name() const override { return work_.name; }

  void run(rank_context& self) override {
    try {
      reply_to_.answer(work_.run(self));
    } catch (const refusal&) {
      fail(std::current_exception());
    }
  }

  void fail(const std::exception_ptr& verdict) override {
    reply_to_.answer({}, verdict ? error_for(verdict) : error_for(rejection::stopped));
  }

private:
  rank_request work_;
  ticket reply_to_;
};

/// What a rank keeps of its service. The dispatcher outlives its ranks.
struct service_context {
  service_context(dispatcher* owner, dispatcher::generation started)
      : queue(owner), generation(started) {}

  dispatcher* queue;
  dispatcher::generation generation;
};

/// Gives new ranks their context, and then their state. Here a refusal is a failure like any other.
class setup_request final : public group_request {
public:
  static constexpr std::string_view label = "to start";

  setup_request(service_context context, std::unique_ptr<body> work)
      : context_(context), work_(std::move(work)) {}

  bool is_coroutine() const override { return true; }
  void prepare(std::size_t ranks) override { work_->prepare(ranks); }
  caf::message reply() override { return {}; }
  std::string_view name() const override { return label; }

  task<> start(rank_context& self, std::size_t index) override {
    self.state<service_context>(context_);
    return work_->start(self, index);
  }

private:
  service_context context_;
  std::unique_ptr<body> work_;
};

} // namespace actors::detail
