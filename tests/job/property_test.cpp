// Random programs, run intact and with one rank's call changed, dropped, added or swapped.

#include "job/program_model.hpp"
#include "job/seeds.hpp"
#include "support/jobs.hpp"

namespace property {
namespace {

using namespace support;
using model::action;

struct buffers {
  ranks in;
  ranks out;
  actors::request pending;
};

int input_of(const model::call& made, int rank) {
  return made.salt + 1000 * rank;
}

/// What `rank` must end up with in `out`, by the sequential meaning of the call.
ranks expected_for(const model::call& made, const ranks& members, int rank) {
  ranks expected;
  int total = 0;
  for (int member : members) {
    if (made.what == action::all_gather)
      expected.insert(expected.end(), made.count, input_of(made, member));
    if (made.what == action::all_reduce || (made.what == action::scan && member <= rank))
      total += input_of(made, member);
  }
  if (made.what == action::broadcast || made.what == action::recv)
    total = input_of(made, made.peer);
  return made.what == action::all_gather ? expected : ranks(made.count, total);
}

template <class Communicator>
auto make(const Communicator& on, const model::call& made, int peer, buffers& data) {
  switch (made.what) {
  case action::all_reduce:
    return on.all_reduce(data.in, data.out, actors::sum, made.label);
  case action::broadcast:
    return on.broadcast(data.in, data.out, peer, made.label);
  case action::all_gather:
    return on.all_gather(data.in, data.out, made.label);
  case action::scan:
    return on.scan(data.in, data.out, actors::sum, made.label);
  case action::send:
    return on.send(data.in, peer, actors::tag{made.tag}, made.label);
  case action::recv:
    return on.recv(data.out, peer, actors::tag{made.tag}, made.label);
  default:
    return on.barrier(made.label);
  }
}

/// Runs one rank's part, and returns whether all its results were right.
bool interpret(const model::program& subject, actors::communicator& world) {
  int me = world.rank();
  std::vector<actors::communicator> communicators{world};
  for (const ranks& members : std::span{subject.communicators}.subspan(1))
    communicators.push_back(
        world.split(std::ranges::count(members, me) != 0 ? 0 : actors::no_color, 0));

  const std::vector<model::call>& calls = subject.calls[me];
  std::vector<buffers> data(calls.size());
  bool is_right = true;
  for (auto [is_wait, index] : model::instructions_of(calls)) {
    const model::call& made = calls[index];
    const ranks& members = subject.communicators[made.communicator];
    if (is_wait) {
      data[index].pending.wait();
      is_right = is_right && data[index].out == expected_for(made, members, me);
      continue;
    }
    data[index].in.assign(made.count, input_of(made, me));
    data[index].out.resize(made.count * (made.what == action::all_gather ? members.size() : 1));
    auto peer = static_cast<int>(std::ranges::find(members, made.peer) - members.begin());
    if (made.lag == 0)
      make(communicators[made.communicator], made, peer, data[index]);
    else
      data[index].pending = make(communicators[made.communicator].async(), made, peer, data[index]);
  }
  return is_right;
}

/// Tries the program of `seed`, and returns how its mutant ended.
std::string try_seed(std::uint64_t seed) {
  INFO("seed ", seed);
  std::mt19937_64 random{seed};
  model::program subject = model::generate(random);
  actors::options options =
      job_of(static_cast<int>(subject.calls.size()),
             seed % 4 == 3 ? actors::transport_kind::mailbox : actors::transport_kind::shared);
  CHECK_NOTHROW(run_world(options, [&](auto& world) { CHECK(interpret(subject, world)); }));

  int culprit = model::mutate(subject, random);
  model::ending predicted = model::predict(subject, culprit);
  try {
    run_world(options, [&](auto& world) { interpret(subject, world); });
    CHECK(predicted == model::ending::completes);
    return "harmless";
  } catch (const actors::group_error& error) {
    INFO("culprit ", culprit, "\n", text(error.what()));
    CHECK(predicted != model::ending::completes);
    CHECK(std::ranges::count(error.suspects(), culprit) == 1);
    if (predicted == model::ending::names_culprit_alone)
      CHECK(error.suspects() == ranks{culprit});
    return std::string{to_string(error.kind())} +
           (error.suspects().size() == 1 ? " alone" : " among several");
  }
}

const std::uint64_t programs = program_count();

TEST_CASE("a correct program gets no verdict, and a mutated one names the rank that was changed" *
          doctest::timeout(120 + static_cast<double>(programs) / 10)) {
  std::map<std::string, int> endings = try_seeds(programs, try_seed);
  if (programs >= 400)
    CHECK(endings.size() >= 6);
}

} // namespace
} // namespace property
