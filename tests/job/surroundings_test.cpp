// One rank's floating-point modes are its own affair.

#include "support/jobs.hpp"

#include <bit>
#include <cfenv>
#include <limits>

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

namespace surroundings {
namespace {

using namespace support;
using actors::communicator;

void set_odd_modes() {
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_OVERFLOW | FE_INVALID);
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
}

/// Sums `first` from rank 0 and `rest` from each other rank, and checks the bits of the total.
void check_sum(const communicator& world, float first, float rest, std::uint32_t bits) {
  auto is_right = [&](float total) { return std::bit_cast<std::uint32_t>(total) == bits; };
  for (std::size_t count : {1, 20'000}) {
    std::vector<float> built_in(count, world.rank() == 0 ? first : rest);
    std::vector<float> own = built_in;
    world.all_reduce(built_in, actors::sum);
    world.async().all_reduce(own, actors::user_op{"plus", std::plus<>{}}).wait();
    CHECK(std::ranges::all_of(built_in, is_right));
    CHECK(std::ranges::all_of(own, is_right));
  }
}

TEST_CASE(
    "a rank that flushes, rounds upwards and traps gets the usual bits, and keeps its modes") {
  run_everywhere({2, 11}, [](communicator& world) {
    if (world.rank() == 1)
      set_odd_modes();
    constexpr auto tiny = std::numeric_limits<float>::denorm_min();
    constexpr auto huge = std::numeric_limits<float>::max();
    check_sum(world, tiny, tiny, static_cast<std::uint32_t>(world.size()));
    check_sum(world, 1, 1e-20F, 0x3f80'0000);
    check_sum(world, huge, huge, 0x7f80'0000);
    CHECK(std::fegetround() == (world.rank() == 1 ? FE_UPWARD : FE_TONEAREST));
  });
}

TEST_CASE("coroutines that share workers do not share modes") {
  actors::run(job_of(12), [](actors::rank_context& self) -> actors::task<> {
    int mine = self.world().rank() % 3 == 0 ? FE_DOWNWARD : FE_TONEAREST;
    if (mine != FE_TONEAREST)
      std::fesetround(mine);
    for (int step = 0; step < 10; ++step) {
      co_await self.world().async().barrier();
      CHECK(std::fegetround() == mine);
    }
  });
}

} // namespace
} // namespace surroundings
