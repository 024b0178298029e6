// Smooths a ring of cells with a halo, and computes the interior while the halo travels.

#include <actors/actors.hpp>

#include <cstdio>

int main() {
  actors::options options;
  options.ranks = 3;
  options.device = actors::device_choice::cpu();
  actors::run(options, [](actors::rank_context& self) {
    actors::mesh grid{self.world(), {{"x", 0, actors::mesh_ends::wrapped}}};
    actors::sharded_array cells{self.device(), grid, actors::element_kind::i32, {10}, {{"x"}}};
    std::vector<int> whole{9, 0, 0, 0, 3, 0, 0, 0, 0, 0};
    cells.scatter(actors::buffer::view(std::span{whole}), /*root=*/0);

    actors::halo_array halo{cells, /*widths=*/{1}};
    std::span<int> in = halo.padded().host<int>();
    std::span<int> out = cells.local().host<int>();
    auto smooth = [&](std::size_t at) { out[at] = (in[at] + in[at + 1] + in[at + 2]) / 3; };
    halo.start();
    for (std::size_t at = 1; at + 1 < out.size(); ++at)
      smooth(at);
    halo.finish();
    smooth(0);
    smooth(out.size() - 1);

    actors::buffer result = cells.gather(/*root=*/0);
    for (int cell : result.host<int>())
      std::printf("%d ", cell);
  });
}
