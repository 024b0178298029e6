#include "support/jobs.hpp"

namespace field_tests {
namespace {

using namespace support;
using actors::checked_fields;
using actors::communicator;

std::string label_of(const actors::call_info& info) {
  return std::string{info.label()};
}

TEST_CASE("checked fields are written after the label") {
  CHECK(label_of(checked_fields{"sums"}) == "sums");
  CHECK(label_of(checked_fields{}.add("step", 3)) == "{step=3}");
  CHECK(label_of(checked_fields{"sums"}.add("rate", 0.1).add("shape", ranks{2, 4}).add("a", "b")) ==
        "sums {rate=0.1; shape=[2, 4]; a=b}");
  CHECK(label_of(checked_fields{}.add("a", "1; b=2")) !=
        label_of(checked_fields{}.add("a", 1).add("b", 2)));
}

TEST_CASE("a rank whose checked field differs is named with that field and its own call site") {
  each_job({3}, [](const actors::options& options) {
    constexpr int line = __LINE__;
    actors::group_error error = verdict_of(options, [](communicator& world) {
      world.barrier(checked_fields{}.add("size", world.rank() == 0 ? 7 : 7U));
      checked_fields own = checked_fields{"sums"}.add("step", world.rank() == 1 ? 4 : 3);
      world.async().all_reduce_value(1, actors::sum, checked_fields{own}.add("epoch", 2)).wait();
    });
    CHECK(error.suspects() == ranks{1});
    CHECK(text(error.what()) == holds("\"sums {step=4; epoch=2}\""));
    CHECK(text(error.what()) == holds("they differ in: step\n"));
    CHECK(text(error.what()) == holds("fields_test.cpp:" + std::to_string(line + 3)));
  });
}

TEST_CASE("the fields of a send must agree with those of its receive") {
  actors::group_error error = verdict_of(job_of(2), [](communicator& world) {
    std::vector<int> data(2);
    if (world.rank() == 0)
      world.send(data, 1, checked_fields{}.add("unit", "m"));
    else
      world.recv(data, 0);
  });
  CHECK(text(error.what()) == holds("they differ in: unit"));
}

} // namespace
} // namespace field_tests
