// A group of ranks serves several clients in the application's own actor system, and lives through
// a rank's failure.

#include <actors/caf.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/function_view.hpp>

#include <cmath>
#include <cstdio>
#include <thread>

/// Each rank holds every fourth number up to 100, and a request asks for the sum of their powers.
struct power_sums {
  actors::task<> start(actors::rank_context& self) {
    for (int number = self.world().rank() + 1; number <= 100; number += self.world().size())
      numbers.push_back(number);
    co_return;
  }

  actors::task<double> handle(actors::rank_context& self, std::int32_t power) const {
    if (power == 13 && self.world().rank() == 2)
      throw std::runtime_error{"a bug that only this rank has"};
    co_await actors::refuse_unless(self.world(), power >= 0, "the power is negative");
    double sum = 0;
    for (double number : numbers)
      sum += std::pow(number, power);
    co_return sum;
  }

  std::vector<double> numbers;
};

using power_service = actors::service<power_sums, actors::reduced<std::int32_t, actors::sum>>;

namespace {

void ask(const power_service::group_actor& group, std::int32_t power) {
  caf::expected<double> sum = caf::make_function_view(group)(power);
  if (sum)
    std::printf("power %d: %g\n", power, *sum);
  else if (std::optional<actors::service_failure> failure = actors::failure_in(sum.error()))
    std::printf("power %d: %s\n", power, failure->message.c_str());
}

} // namespace

int main() {
  caf::actor_system_config config;
  actors::configure(config);
  caf::actor_system system{config};

  actors::service_options options;
  options.job.ranks = 4;
  options.restarts = 3;
  power_service service{system, options};
  {
    std::vector<std::jthread> clients;
    for (std::int32_t power : {0, 2, 13, -1})
      clients.emplace_back(ask, service.group(), power);
  }
  ask(service.group(), 1);
}
