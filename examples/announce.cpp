// Checks the collectives of another library. Run it with `actors run -n 3`.

#include <actors/announcer.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

namespace {

/// Stands for the call that moves the data.
void other_library_sum(std::vector<double>& /*data*/) {}

} // namespace

int main() {
  actors::announcer checks;
  std::vector<int> ranks(checks.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  actors_communicator world = checks.open(/*key=*/0, "world", ranks);

  std::vector<double> data(1024);
  actors_field count{.name = "count", .text = nullptr, .number = std::ssize(data), .flags = 0};
  actors_call call{};
  call.operation = "sum";
  call.site = {.file = __FILE__, .line = __LINE__, .address = nullptr};
  call.fields = &count;
  call.field_count = 1;

  checks.announce(world, call);
  other_library_sum(data);
  checks.leave();
  std::printf("rank %d has summed\n", checks.rank());
}
