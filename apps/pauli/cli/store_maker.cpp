#include "cli/store_maker.hpp"

#include "device/back_end.hpp"
#include "device/device_store.hpp"
#include "engine/host_store.hpp"

#include <new>

namespace pauli {

store_maker::store_maker(actors::device_context& device, const back_end* system,
                         std::uint64_t host_bytes, int ranks_on_host)
    : device_{device}, system_{system != nullptr && system->is_gpu == is_gpu() ? system : nullptr},
      budget_{host_bytes / ranks_on_host, ranks_on_host} {
  // Loading the kernels is no part of a run's time.
  if (system_ != nullptr)
    system_->prepare(device.index(), device.stream());
}

std::unique_ptr<term_store> store_maker::make(actors::communicator& ranks, int qubits,
                                              const truncation& rules) {
  return system_ != nullptr ? make_device_store(ranks, qubits, rules, device_, *system_)
                            : make_host_store(ranks, qubits, rules, budget_);
}

bool store_maker::is_gpu() const {
  return device_.kind() == actors::device_kind::cuda;
}

std::uint64_t store_maker::peak() const {
  return system_ != nullptr ? device_.usage().peak : budget_.peak();
}

std::optional<std::string> memory_shortage() {
  try {
    throw;
  } catch (const budget_error& error) {
    return error.what();
  } catch (const actors::memory_error& error) {
    return std::string{"the terms do not fit: "} + error.what() +
           "; raise --cutoff or --device-memory, or set --max-terms";
  } catch (const std::bad_alloc&) {
    return "out of memory; raise --cutoff or set --max-terms";
  } catch (...) {
    return std::nullopt;
  }
}

} // namespace pauli
