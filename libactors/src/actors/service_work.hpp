#pragma once

// What a service gives its dispatcher to do.

#include "actors/client_errors.hpp"
#include "actors/service_core.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

/// A request to the ranks of a service that has one process.
class service_core::promised_request final : public assignment {
public:
  promised_request(service_core& core, std::unique_ptr<group_request> work, ticket client)
      : core_(core), work_(std::move(work)), client_(std::move(client)) {}

  body& work() override { return *work_; }

  void finish(const std::exception_ptr& verdict) override {
    if (verdict) {
      core_.fail(client_, failure_for(verdict));
      return;
    }
    try {
      send_message(client_.front, reply_message{client_.promise, work_->reply(), {}});
    } catch (...) {
      core_.fail(client_, message_failure_for(std::current_exception()));
    }
  }

  void reject(rejection why) override { core_.fail(client_, failure_for(why)); }

private:
  service_core& core_;
  std::unique_ptr<group_request> work_;
  ticket client_;
};

class service_core::promised_message final : public relayed_message {
public:
  promised_message(service_core& core, std::shared_ptr<rank_request> work, ticket client)
      : core_(core), work_(std::move(work)), client_(std::move(client)) {}

  /// It is decoded only by the rank that it is for.
  promised_message(service_core& core, submission content)
      : core_(core), client_{.address = content.reply_to, .forwards = content.forwards},
        content_(std::move(content)) {}

  const submission& content() const override { return content_; }
  std::string_view name() const override { return work_ ? work_->name() : entry().name; }

  // Only what `receive` throws can have harmed the rank's state.
  void run(rank_context& self) override {
    bool is_receiving = false;
    try {
      std::shared_ptr<rank_request> work = work_ ? work_ : entry().decode_message(content_.content);
      is_receiving = true;
      rank_outcome outcome = work->run(self);
      is_receiving = false;
      pass_on(self, *work, std::move(outcome));
    } catch (const refusal&) {
      fail(std::current_exception());
    } catch (...) {
      if (is_receiving && core_.on_receive_failure_ == receive_failure::fails_ranks)
        throw;
      std::string text = fmt::format("rank {} failed on the message {}: {}", self.world().rank(),
                                     name(), printable(message_of(std::current_exception())));
      core_.settings_.log(log_level::warning, text);
      core_.fail(client_, {service_error::message_failed, std::move(text)});
    }
  }

  void fail(const std::exception_ptr& verdict) override {
    core_.fail(client_, verdict ? failure_for(verdict) : failure_for(rejection::stopped));
  }

private:
  static constexpr int most_forwards = 1000;

  const entry_codec& entry() const { return core_.plan_.entries.at(content_.entry); }

  void pass_on(rank_context& self, const rank_request& work, rank_outcome outcome) {
    if (!outcome.forwarded) {
      core_.answer(client_, work, std::move(outcome.reply));
      return;
    }
    ticket next = client_;
    if (++next.forwards > most_forwards)
      throw usage_error{fmt::format("the message has been forwarded {} times", most_forwards)};
    core_.send_from(self.state<rank_place>(), outcome.forwarded_to, std::move(outcome.forwarded),
                    next);
  }

  service_core& core_;
  std::shared_ptr<rank_request> work_;
  ticket client_;
  submission content_;
};

/// Gives new ranks their place, and then their state. Here a refusal is a failure like any other.
class service_core::setup final : public assignment, private body {
public:
  setup(rank_place place, std::unique_ptr<body> work)
      : place_(std::move(place)), work_(std::move(work)) {}

  body& work() override { return *this; }
  void finish(const std::exception_ptr& /*verdict*/) override {}
  void reject(rejection /*why*/) override {}

private:
  bool is_coroutine() const override { return true; }
  void prepare(std::size_t ranks) override { work_->prepare(ranks); }

  task<> start(rank_context& self, std::size_t index) override {
    self.state<rank_place>(place_).index = static_cast<int>(index);
    return work_->start(self, index);
  }

  rank_place place_;
  std::unique_ptr<body> work_;
};

} // namespace actors::detail
