#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace actors::detail {

/// Some of what a path has been given for `process` is not known to have arrived.
struct awaited_receipt {
  int process = 0;
  /// It grows whenever something does arrive.
  std::uint64_t acknowledged = 0;
  /// What the user should know if nothing does, or empty.
  std::string hint = {};
};

/// A way for payloads to other processes. The process at the far end acknowledges what has reached
/// it by the same way, whatever its ranks are doing.
class payload_path {
public:
  /// Takes a process that the path cannot reach any more, and a clause that says why.
  using failure_handler = std::function<void(int process, const std::string& why)>;

  /// Acknowledges all that has arrived, and returns what this process waits for in turn. It must be
  /// called regularly.
  virtual std::vector<awaited_receipt> exchange_receipts() = 0;

protected:
  ~payload_path() = default;
};

} // namespace actors::detail
