#include "patterns/sides.hpp"

#ifdef ACTORS_TEST_HAS_SIMULATOR
#include "simulator/simulator.hpp"
#endif

#include <numeric>

namespace support {

namespace {

void run_with(actors::options options, actors::device_choice device, const device_body& body) {
  options.device = std::move(device);
  actors::run(options, [&](actors::rank_context& self) {
    with_note(rank_in(self.world()) + " on " + self.device().name(),
              [&] { body(self.world(), self.device()); });
  });
}

} // namespace

void run_on_each_side(std::initializer_list<int> sizes, const device_body& body) {
  each_job(sizes, [&](const actors::options& options) {
    run_with(options, actors::device_choice::cpu(), body);
  });
#ifdef ACTORS_TEST_HAS_SIMULATOR
  for (int size : sizes) {
    auto order = size % 2 == 0 ? simulator::schedule::latest : simulator::schedule::shuffled;
    simulator::gpus gpus{{.gpus = size, .order = order}};
    run_with(job_of(size), actors::device_choice::cuda(), body);
  }
#endif
}

void run_on_cpu(int size, const device_body& body) {
  run_with(job_of(size), actors::device_choice::cpu(), body);
}

std::vector<int> counting(std::size_t count, int first) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

actors::buffer_shape index_of(std::size_t number, const actors::buffer_shape& shape) {
  actors::buffer_shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; number /= shape[axis])
    index[axis] = number % shape[axis];
  return index;
}

} // namespace support
