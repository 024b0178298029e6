#pragma once

// A program that links allocations.cpp has `operator new` replaced, and defines these two.

namespace support {

/// Is called before each allocation, which fails if it returns false.
bool on_allocation() noexcept;

/// Is called for each block that is freed.
void on_release() noexcept;

} // namespace support
