#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <variant>
#include <vector>

namespace actors::detail {

/// What the ranks' device queues tell each other, as actor messages. Ranks are world ranks.
struct gpu_message {
  /// To the first of `members`: the sender is ready to make their link.
  struct hello {
    std::vector<int> members;
    std::string host;
    std::string pci_bus_id;
    std::string uuid = {};
    int nccl_version = 0;
    /// Why it has no NCCL, if it has none.
    std::string nccl_absence = {};
    bool allows_staging = true;
  };

  /// The answer, once all have said hello.
  struct welcome {
    std::vector<int> members;
    /// Tells their link from every other of the job.
    std::uint64_t link = 0;
    /// NCCL's unique id, or why NCCL cannot carry their calls.
    std::array<char, 128> id = {};
    std::string obstacle = {};
    /// Who is to fail for that. If nobody is, the calls are staged.
    std::vector<int> culprits = {};
  };

  /// A piece of a staged call's payload.
  struct chunk {
    std::uint64_t link = 0;
    std::vector<std::byte> bytes;
  };

  /// The sender has used one of those.
  struct credit {
    std::uint64_t link = 0;
  };

  /// The sender's send or receive cannot return before the recipient has launched the other end.
  struct held_up {};

  /// The sender is about to abort its NCCL work because of `verdict`.
  struct aborting {
    std::exception_ptr verdict;
  };

  /// The answer: the sender will not trust what arrives from now on.
  struct noted {};

  /// The sender's stream is late, in a phase that was declared long.
  struct in_long_phase {};

  int from = 0;
  std::variant<hello, welcome, chunk, credit, held_up, aborting, noted, in_long_phase> content =
      noted{};
};

} // namespace actors::detail
