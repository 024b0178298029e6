#include "common/program.hpp"
#include "support/jobs.hpp"

namespace program_tests {
namespace {

TEST_CASE("a program fails only in the process whose rank the job has gone on without") {
  auto body = [](actors::rank_context& /*self*/, actors::communicator& ranks) {
    if (ranks.rank() == 1)
      throw std::runtime_error{"out of memory"};
    support::verdict_in([&] { ranks.barrier(); });
    ranks = ranks.shrink();
    return std::string{};
  };
  std::vector<int> statuses(3, -1);
  support::in_each_process(support::tickets_for({}, {1, 1, 1}), [&](const actors::options& own) {
    app::program tested{"tested"};
    statuses[own.ticket->process] = tested.main([&] { tested.run(own, body); });
  });
  CHECK(statuses == std::vector{0, 1, 0});
}

} // namespace
} // namespace program_tests
