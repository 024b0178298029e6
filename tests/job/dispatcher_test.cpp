#include "job/dispatcher.hpp"

#include <doctest/doctest.h>

namespace actors::detail {
namespace {

TEST_CASE("a group can be stopped by the code that makes its setup") {
  options given;
  given.ranks = 2;
  std::optional<dispatcher> queue;
  int setups = 0;
  auto stop_instead = [&](job& /*ranks*/, generation /*number*/, const std::exception_ptr&) {
    ++setups;
    queue->stop();
    return std::unique_ptr<assignment>{};
  };
  queue.emplace(dispatcher::policy{.start_job = [&] { return start_job(resolve(given)); },
                                   .make_setup = stop_instead});
  queue->start();
  CHECK_FALSE(static_cast<bool>(queue->serve()));
  queue->await_stragglers();
  CHECK(setups == 1);
}

} // namespace
} // namespace actors::detail
