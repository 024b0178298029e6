#include "support/jobs.hpp"
#include "support/program.hpp"

#include <sched.h>

namespace pinning {
namespace {

using namespace support;

ranks allowed_cores() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  ranks cores;
  for (int core = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &allowed))
      cores.push_back(core);
  return cores;
}

void check_cores_are_divided(actors::rank_context& self) {
  ranks own = allowed_cores();
  std::vector<ranks> all = self.world().all_gather_value(own);
  CHECK_FALSE(own.empty());
  CHECK(std::ranges::find_first_of(all[0], all[1]) == all[0].end());
}

TEST_CASE("pinned ranks have no core in common, as threads and as processes") {
  ranks before = allowed_cores();
  if (before.size() < 2) {
    skip("it needs two cores");
    return;
  }
  actors::options options = job_of(2);
  options.pin = true;
  actors::run(options, check_cores_are_divided);
  for (const std::exception_ptr& thrown :
       in_each_process(tickets_for(options, {1, 1}), [](const actors::options& own) {
         actors::run(own, check_cores_are_divided);
       }))
    CHECK_FALSE(thrown);
  CHECK(allowed_cores() == before);
}

TEST_CASE("ranks may run anywhere unless they are pinned") {
  ranks before = allowed_cores();
  run_world(job_of(2), [&](actors::communicator& /*world*/) { CHECK(allowed_cores() == before); });
}

} // namespace
} // namespace pinning
