#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>

namespace support {

/// The message of the `Error` that `action` throws.
template <class Error, class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Error& thrown) {
    return thrown.what();
  }
  return "(nothing was thrown)";
}

} // namespace support

/// Checks that `text` has `part` in it, and shows it if not.
#define CHECK_HAS(text, part)                                                                      \
  do {                                                                                             \
    std::string whole_text{text};                                                                  \
    CHECK_MESSAGE(whole_text.find(part) != std::string::npos, whole_text);                         \
  } while (false)

/// Checks that `statement` throws an `Error` whose message has `part` in it.
#define CHECK_REFUSED(Error, statement, part)                                                      \
  CHECK_HAS(support::message_of<Error>([&] { (void)(statement); }), part)
