#include "support/jobs.hpp"

#include <latch>

namespace support {

actors::options job_of(int size, actors::transport_kind transport) {
  actors::options options;
  options.ranks = size;
  options.transport = transport;
  return options;
}

void run_world(const actors::options& options, const world_body& body) {
  run_placed(options, [&](actors::rank_context& self) { body(self.world()); });
}

void each_job(std::initializer_list<int> sizes, const std::function<void(actors::options)>& test) {
  for (auto transport : {actors::transport_kind::shared, actors::transport_kind::mailbox}) {
    for (int size : sizes) {
      INFO(size, " ranks on ",
           text(transport == actors::transport_kind::shared ? "shared" : "mailbox"));
      test(job_of(size, transport));
    }
  }
}

void run_everywhere(std::initializer_list<int> sizes, const world_body& body, fold_order order) {
  each_job(sizes, [&](actors::options options) {
    options.rank_order = order == fold_order::by_rank;
    run_apart(options, [&](actors::rank_context& self) {
      bool is_shared = options.transport == actors::transport_kind::shared;
      with_note(rank_in(self.world()) + (is_shared ? " on shared" : " on mailbox"),
                [&] { body(self.world()); });
    });
  });
}

void with_note(const std::string& note, const std::function<void()>& work) {
  std::exception_ptr thrown;
  {
    INFO(note);
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
  }
  if (thrown)
    std::rethrow_exception(thrown);
}

std::string rank_in(const actors::communicator& group) {
  return "rank " + std::to_string(group.rank()) + " of " + std::to_string(group.size());
}

actors::group_error verdict_in(const std::function<void()>& work) {
  try {
    work();
  } catch (const actors::group_error& error) {
    return error;
  }
  FAIL_CHECK("there was no verdict");
  throw std::logic_error{"there was no verdict"};
}

actors::group_error verdict_of(const actors::options& options, const world_body& body) {
  return verdict_in([&] { run_world(options, body); });
}

// The time-out of a second job, which starts later and is longer, is the proof that enough time has
// passed for the first to have fired.
void outlast(std::chrono::milliseconds length) {
  actors::options options = job_of(2);
  options.timeout = length;
  std::latch judged{1};
  verdict_of(options, [&](actors::communicator& world) {
    if (world.rank() == 0) {
      verdict_in([&] { world.barrier(); });
      judged.count_down();
    }
    judged.wait();
  });
}

std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const actors::usage_error& error) {
    return error.what();
  }
  return "no usage_error";
}

} // namespace support
