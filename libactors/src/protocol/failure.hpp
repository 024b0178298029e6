#pragma once

#include <cstdint>
#include <exception>
#include <string>

namespace actors::detail {

/// Why a rank has failed.
struct failure {
  std::string message;
  std::exception_ptr cause = nullptr;
  /// An exception that is still on its way out of the body will give a better message.
  bool is_provisional = false;
  /// If a user's operator threw: the id of the communicator whose members gave it its inputs.
  std::uint64_t inputs_from = 0;
};

/// What `thrown` says, for a report.
std::string message_of(const std::exception_ptr& thrown);

/// The text that `write` returns, or one that needs no memory if there is none for that.
template <class Write>
std::string text_or_out_of_memory(Write write) noexcept {
  try {
    return write();
  } catch (...) {
    return "out of memory";
  }
}

} // namespace actors::detail
