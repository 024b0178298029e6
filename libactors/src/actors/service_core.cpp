#include "actors/service_core.hpp"

#include "actors/caf_driver.hpp"
#include "actors/control_broker.hpp"
#include "actors/service_work.hpp"

#include <numeric>

namespace actors::detail {

namespace {

settings settings_for(const service_options& given) {
  if (given.restarts < 0)
    throw usage_error{"service_options.restarts must not be negative"};
  settings chosen = resolve(given.job);
  chosen.shows_status = true;
  if (!chosen.launch && !with_variables(given.job).join && is_one_of_several())
    chosen.log(log_level::warning,
               "a launcher has started several processes, but this service is this one's alone; "
               "set service_options.job.join to true for one service in all, or else to false");
  if (chosen.launch && chosen.launch->processes == 1)
    chosen.launch.reset();
  return chosen;
}

/// What all processes must have in common, for the report on those that differ.
std::string terms_of(const service_options& given, const std::vector<entry_codec>& entries) {
  std::string names;
  std::uint64_t signature = 0;
  for (const entry_codec& each : entries) {
    if (!each.unstructured.empty())
      throw usage_error{fmt::format(
          "the service spans processes, but {} cannot travel for {}: it is not actors::structured",
          each.unstructured, each.name)};
    names += fmt::format("{} ", each.name);
    signature = mix(mix(signature, each.signature), each.is_for_group ? 1 : 0);
  }
  return fmt::format(", service of {}({:08x}), restarts {}, on_receive_failure {}", names,
                     signature >> 32U, given.restarts, static_cast<int>(given.on_receive_failure));
}

} // namespace

service_core::service_core(caf::actor_system& system, const service_options& given,
                           service_plan plan)
    : system_(system), plan_(std::move(plan)), on_receive_failure_(given.on_receive_failure),
      settings_(settings_for(given)), waits_(system), relay_(join_others(given)),
      queue_(make_policy(given)) {}

std::unique_ptr<relay> service_core::join_others(const service_options& given) {
  if (!settings_.launch)
    return nullptr;
  settings chosen = settings_;
  chosen.terms = terms_of(given, plan_.entries);
  relay::owner tools{
      .start_broker = start_caf_broker,
      .start_job = [this](settings own) { return start_job_in(system_, std::move(own)); },
      .make_request =
          [this](int entry, const encoded_value& content) {
            return plan_.entries.at(entry).decode_request(content);
          },
      .make_message =
          [this](submission content) {
            return std::make_shared<promised_message>(*this, std::move(content));
          }};
  return or_cannot_start([&] {
    return std::make_unique<relay>(std::move(chosen), given.restarts, std::move(tools), queue_);
  });
}

dispatcher::policy service_core::make_policy(const service_options& given) {
  return {.start_job = [this] { return start_job_in(system_, settings_); },
          .queue_limit = given.queue_limit,
          .restarts = given.restarts,
          .make_setup = std::bind_front(&service_core::make_setup, this),
          .setup_name = "to start",
          .on_cancel = [this](generation ranks) { waits_.cancel(ranks); },
          .others = relay_.get()};
}

std::unique_ptr<assignment> service_core::make_setup(job& ranks, generation number,
                                                     const std::exception_ptr& cause) {
  service_restart news;
  if (relay_) {
    news = relay_->present_start();
  } else {
    service_failure told = cause ? failure_for(cause) : service_failure{};
    news = {static_cast<int>(number), std::vector<int>(size()), told.message, told.json};
    std::iota(news.ranks.begin(), news.ranks.end(), 0);
  }
  rank_place place{this, &ranks, number, std::make_shared<std::vector<int>>(news.ranks)};
  if (news.count > 0)
    if (auto front = caf::actor_cast<caf::actor>(front_))
      send_message(front, restart_news{std::move(news)});
  return std::make_unique<setup>(std::move(place), plan_.make_setup());
}

void service_core::start() {
  if (!relay_)
    queue_.start();
}

void service_core::stop() {
  relay_ ? relay_->stop() : queue_.stop();
}

void service_core::drop_handles() {
  relay_ ? relay_->drop_handles() : queue_.stop();
}

/// Returns -1 if the service does not list it.
int service_core::entry_of(std::type_index type, bool is_for_group) const {
  auto found = std::ranges::find_if(plan_.entries, [&](const entry_codec& each) {
    return each.type == type && each.is_for_group == is_for_group;
  });
  return found != plan_.entries.end() ? static_cast<int>(found - plan_.entries.begin()) : -1;
}

/// Completes a client's `request` from `work`, and gives it to the relay.
template <class Work>
void service_core::submit(const Work& work, submission request, const ticket& client) {
  request.entry = entry_of(work.type(), !request.rank);
  try {
    request.content = work.encode();
  } catch (...) {
    fail(client, message_failure_for(std::current_exception()));
    return;
  }
  auto decode = plan_.entries.at(request.entry).decode_reply;
  request.reply_to = relay_->await_reply([this, client, decode](service_result result) {
    if (result.failure) {
      fail(client, std::move(*result.failure));
      return;
    }
    auto make_result = [decode, parts = std::move(result.parts)] { return decode(parts); };
    send_message(client.front, reply_message{client.promise, {}, {}, std::move(make_result)});
  });
  relay_->submit(std::move(request));
}

void service_core::ask_group(std::unique_ptr<group_request> work,
                             std::optional<caf::timespan> patience, const ticket& client) {
  if (relay_) {
    submit(*work, {.patience = patience ? std::optional{patience->count()} : std::nullopt}, client);
    return;
  }
  std::string_view name = work->name();
  queue_.submit(std::make_unique<promised_request>(*this, std::move(work), client), name,
                patience ? clock::now() + *patience : clock::time_point::max());
}

void service_core::ask_rank(int rank, std::shared_ptr<rank_request> work, const ticket& client) {
  if (relay_)
    submit(*work, {.rank = rank}, client);
  else
    queue_.send_to_rank(rank, std::make_shared<promised_message>(*this, std::move(work), client));
}

void service_core::check_receiver(const rank_place& from, int rank,
                                  const rank_request& work) const {
  if (rank < 0 || rank >= std::ssize(*from.first_numbers))
    throw usage_error{fmt::format("rank {} is out of range for a service of {}", rank,
                                  from.first_numbers->size())};
  if (relay_ && entry_of(work.type(), false) < 0)
    throw usage_error{
        fmt::format("the service spans processes, so it must list to_rank<{}>", work.name())};
}

void service_core::send_from(const rank_place& from, int rank, std::shared_ptr<rank_request> work,
                             const ticket& client) {
  check_receiver(from, rank, *work);
  if (relay_)
    relay_->submit({.entry = entry_of(work->type(), false),
                    .content = work->encode(),
                    .rank = (*from.first_numbers)[rank],
                    .reply_to = client.address,
                    .sender = from.ranks,
                    .forwards = client.forwards});
  else
    queue_.send_to_rank(rank, std::make_shared<promised_message>(*this, std::move(work), client),
                        from.ranks);
}

void service_core::answer(const ticket& client, const rank_request& work, caf::message reply) {
  if (client.front)
    send_message(client.front, reply_message{client.promise, std::move(reply), {}});
  else if (client.address.number != 0)
    relay_->answer(client.address, {.parts = {work.encode_reply(reply)}});
}

void service_core::fail(const ticket& client, service_failure failure) {
  if (client.front)
    send_message(client.front, reply_message{client.promise, {}, error_for(std::move(failure))});
  else if (client.address.number != 0)
    relay_->answer(client.address, {.failure = std::move(failure)});
}

void service_core::await_actor(const rank_place& at, actor_wait::beginning begin,
                               std::coroutine_handle<> handler) {
  waits_.spawn(at.ranks, std::move(begin),
               [core = shared_from_this(), own_job = at.own_job, index = at.index, handler] {
                 core->queue_.resume(*own_job, index, handler);
               });
}

void check_receiver(rank_context& self, int rank, const rank_request& work) {
  const auto& place = self.state<service_core::rank_place>();
  place.core->check_receiver(place, rank, work);
}

void send_to_rank(rank_context& self, int rank, std::shared_ptr<rank_request> work) {
  const auto& place = self.state<service_core::rank_place>();
  place.core->send_from(place, rank, std::move(work), {});
}

void actor_wait::await_suspend(std::coroutine_handle<> handler) {
  const auto& place = self_.state<service_core::rank_place>();
  place.core->await_actor(place, std::move(begin_), handler);
}

void actor_wait::await_resume() const {
  const auto& place = self_.state<service_core::rank_place>();
  place.core->waits().throw_if_cancelled(place.ranks);
}

} // namespace actors::detail
