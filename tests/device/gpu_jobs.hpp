#pragma once

#include "device/checks.hpp"

#include <actors/actors.hpp>

#include <functional>
#include <iostream>
#include <vector>

namespace support {

/// One rank of a job on GPUs, with shorthands for moving vectors.
struct gpu_rank {
  explicit gpu_rank(actors::rank_context& context)
      : self(context), world(context.world()), device(context.device()), me(world.rank()),
        size(world.size()) {}

  actors::buffer put(const std::vector<int>& values) const { return device.from_host(values); }
  std::vector<int> get(const actors::buffer& data) const { return device.to_host<int>(data); }

  actors::rank_context& self;
  actors::communicator& world;
  actors::device_context& device;
  int me;
  int size;
};

using gpu_body = std::function<void(gpu_rank& rank)>;

inline actors::options on_gpus(int ranks) {
  actors::options options;
  options.ranks = ranks;
  options.device = actors::device_choice::cuda();
  // Staging is expected of many jobs.
  options.log = [](actors::log_level /*level*/, std::string_view text) {
    if (text.find("are staged") == std::string_view::npos)
      std::cerr << text << '\n';
  };
  return options;
}

inline actors::options without_staging(actors::options options) {
  options.device_staging = false;
  return options;
}

inline void run_on(const actors::options& options, const gpu_body& body) {
  actors::run(options, [&](actors::rank_context& self) {
    gpu_rank rank{self};
    body(rank);
  });
}

/// What a test wants to know of a job's verdict. The report is empty if there was none.
struct outcome {
  actors::fault kind = actors::fault::lost;
  std::vector<int> suspects;
  std::string report;
};

inline outcome outcome_of(const actors::options& options, const gpu_body& body) {
  try {
    run_on(options, body);
  } catch (const actors::group_error& error) {
    return {error.kind(), error.suspects(), error.what()};
  }
  return {};
}

inline actors::device_span<int> ints(const actors::buffer& data) {
  return data.device<int>();
}

/// Each rank sends the next a device buffer, reduces the original, and asks for the copy back.
inline void pass_buffers_round(gpu_rank& rank) {
  actors::inbox<actors::with_buffer<int>, char> box{rank.world};
  actors::buffer kept;
  box.on([&](const actors::with_buffer<int>& message, int from) {
    CHECK(message.value == from);
    kept = message.data;
  });
  box.on([&](char /*request*/) { return kept; });
  int next = (rank.me + 1) % rank.size;
  actors::buffer own = rank.device.full({3, 500}, rank.me + 7);
  box.send(next, actors::with_buffer<int>{rank.me, own});
  rank.world.all_reduce(ints(own), actors::sum);
  actors::buffer back = box.ask<actors::buffer>(next, 'b').get();
  box.until_quiet();
  CHECK(kept.memory() == actors::memory_kind::device);
  CHECK(back.memory() == actors::memory_kind::device);
  CHECK(back.shape() == own.shape());
  CHECK(rank.get(back) == std::vector(1500, rank.me + 7));
}

} // namespace support
