#pragma once

#include <exception>
#include <string>

namespace actors::detail {

/// Why a rank has failed.
struct failure {
  std::string message;
  std::exception_ptr cause = nullptr;
  /// An exception that is still on its way out of the body will give a better message.
  bool is_provisional = false;
};

/// What `thrown` says, for a report.
std::string message_of(const std::exception_ptr& thrown);

} // namespace actors::detail
