#pragma once

#include <array>
#include <exception>
#include <string>
#include <variant>
#include <vector>

namespace actors::detail {

/// What the ranks' device queues tell each other, as actor messages. Ranks are world ranks.
struct gpu_message {
  /// To the first of `members`: the sender is ready to make their NCCL communicator.
  struct hello {
    std::vector<int> members;
    std::string host;
    std::string pci_bus_id;
    int nccl_version = 0;
  };

  /// The answer, once all have said hello: NCCL's unique id, or who stands in the way and why.
  struct welcome {
    std::vector<int> members;
    std::array<char, 128> id = {};
    std::vector<int> culprits = {};
    std::string refusal = {};
  };

  /// The sender is about to abort its NCCL work because of `verdict`.
  struct aborting {
    std::exception_ptr verdict;
  };

  /// The answer: the sender will not trust what arrives from now on.
  struct noted {};

  /// The sender's stream is late, in a phase that was declared long.
  struct in_long_phase {};

  int from = 0;
  std::variant<hello, welcome, aborting, noted, in_long_phase> content = noted{};
};

} // namespace actors::detail
