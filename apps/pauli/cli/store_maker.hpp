#pragma once

#include "cli/memory_budget.hpp"
#include "engine/term_store.hpp"

#include <actors/actors.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace pauli {

struct back_end;

/// Makes a rank's stores, on its device and within its budget.
class store_maker {
public:
  /// Uses `system`, which may be null, if it suits the device; otherwise the engine for the CPU,
  /// with an equal share of `host_bytes` for each of `ranks_on_host`.
  store_maker(actors::device_context& device, const back_end* system, std::uint64_t host_bytes,
              int ranks_on_host);

  std::unique_ptr<term_store> make(actors::communicator& ranks, int qubits,
                                   const truncation& rules);

  bool is_gpu() const;

  /// The most bytes that the stores have held at once.
  std::uint64_t peak() const;

private:
  actors::device_context& device_;
  /// Null for the engine for the CPU.
  const back_end* system_;
  memory_budget budget_;
};

/// If the exception that is being handled is a lack of memory: its cause, with advice.
std::optional<std::string> memory_shortage();

} // namespace pauli
