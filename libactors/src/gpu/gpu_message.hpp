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

/// Checks the hellos of all members, given in their order, for what would make NCCL fail or hang.
/// Returns their welcome, without an id.
gpu_message::welcome welcome_for(const std::vector<gpu_message::hello>& hellos);

/// What tells this host from others, as NCCL sees it.
std::string host_identity();

/// `2.28.9` for 22809.
std::string nccl_version_text(int code);

} // namespace actors::detail
