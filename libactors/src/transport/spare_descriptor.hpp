#pragma once

#include "transport/descriptor.hpp"

#include <system_error>

#include <sys/eventfd.h>

namespace actors::detail {

/// Throws `std::system_error`, which starts with `what`, if this process cannot open a descriptor.
/// It is for after a failure in a library that does not say so.
inline void require_spare_descriptor(const char* what) {
  if (!descriptor{eventfd(0, EFD_CLOEXEC)})
    throw std::system_error{errno, std::generic_category(), what};
}

} // namespace actors::detail
