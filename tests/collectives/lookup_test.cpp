// The headers must not call a function of the program that happens to share a helper's name.

#include "support/jobs.hpp"

namespace look_alikes {

struct plain {
  int number;
};

struct named {
  std::string name;
};

#define LOOK_ALIKE(name)                                                                           \
  template <class... Types, class... Arguments>                                                    \
  void name(Arguments&&...) = delete;

LOOK_ALIKE(args_for)
LOOK_ALIKE(bytes_of)
LOOK_ALIKE(clear_padding)
LOOK_ALIKE(decode)
LOOK_ALIKE(encode)
LOOK_ALIKE(encode_each)
LOOK_ALIKE(encoding_of)
LOOK_ALIKE(is_on_device)
LOOK_ALIKE(single)
LOOK_ALIKE(span_of)
LOOK_ALIKE(stream_of)
LOOK_ALIKE(visit_fields)
LOOK_ALIKE(visit_parts)
LOOK_ALIKE(write_message)
#undef LOOK_ALIKE

TEST_CASE("types travel whatever functions their namespace has") {
  actors::run(support::job_of(2), [](actors::rank_context& self) {
    actors::communicator& world = self.world();
    std::vector<plain> own{{world.rank()}};
    world.check_same(plain{7});
    CHECK(world.all_gather_value(own).at(1).at(0).number == 1);
    CHECK(world.all_gather_value(own.front()).at(1).number == 1);
    CHECK(world.broadcast_value(named{std::to_string(world.rank())}, 1).name == "1");

    std::string heard;
    actors::inbox<named> inbox{world, "names"};
    inbox.on([&](const named& message) { heard = message.name; });
    inbox.send(1 - world.rank(), named{"hello"});
    inbox.until_quiet();
    CHECK(heard == "hello");
  });
}

} // namespace look_alikes
