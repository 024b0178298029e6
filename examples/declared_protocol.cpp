// Two ranks disagree, so no majority can say which is wrong. The declared protocol can.

#include <actors/actors.hpp>
#include <actors/experimental/protocol.hpp>

#include <cstdio>
#include <vector>

using namespace actors::experimental;

using training = protocol<step<"weights", collective::broadcast, float>,
                          repeat<step<"gradients", collective::all_reduce, float>,
                                 step<"loss", collective::all_reduce, double>>>;

int main() {
  actors::options options;
  options.ranks = 2;
  try {
    actors::run(options, [](actors::rank_context& self) {
      following<training> steps{self.world()};
      std::vector<float> weights(64);
      steps.broadcast<"weights">(weights, 0);
      for (int batch = 0; batch < 10; ++batch) {
        steps.all_reduce<"gradients">(weights, actors::sum);
        if (batch != 7 || self.world().rank() != 1)
          steps.all_reduce_value<"loss">(0.5, actors::avg);
      }
    });
  } catch (const actors::group_error& error) {
    std::puts(error.what());
  }
}
