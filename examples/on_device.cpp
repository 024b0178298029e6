// Reduces a buffer on whatever the ranks compute on. Run it with ACTORS_DEVICE=cuda for one rank on
// each GPU, or with ACTORS_DEVICE=cpu.

#include <actors/actors.hpp>

#include <cstdio>
#include <string>
#include <vector>

int main() {
  std::vector<std::string> reports = actors::run({}, [](actors::rank_context& self) {
    actors::device_context& device = self.device();
    actors::chunk_plan plan =
        device.plan({.name = "gradients", .items = 1'000'000, .bytes_per_item = sizeof(float)});
    actors::buffer gradients = device.full({plan.chunk_items}, 3.0F);
    self.world().all_reduce(gradients.as<float>(), actors::max, "gradients");
    float first = device.to_host<float>(gradients.slice(0, 1)).front();
    return device.report() + "the largest gradient is " + std::to_string(first);
  });
  std::puts(reports.front().c_str());
}
