#pragma once

// This process's announcer, and what a thread tells it around a call of MPI.

#include "intercepted_call.hpp"

#include <actors/announce.h>

#include <atomic>
#include <string_view>

namespace check {

/// Null before MPI_Init, and once the rank has departed.
inline std::atomic<actors_announcer*> announcer = nullptr;

/// Whether a call that this thread makes now is the program's, and there is an announcer.
bool is_checking();

/// Whose the calls are that come from within a call of MPI.
enum class nested_calls : std::uint8_t {
  /// MPI's own, such as ROMIO's collectives. They pass unseen.
  library,
  /// The program's, from its attribute callbacks.
  program
};

/// While it lives, this thread's calls pass unseen.
class unseen_calls {
public:
  explicit unseen_calls(nested_calls nested = nested_calls::library);
  unseen_calls(const unseen_calls&) = delete;
  unseen_calls& operator=(const unseen_calls&) = delete;
  ~unseen_calls();

private:
  bool was_unseen_;
};

/// Ends the process with a message, since it cannot be checked.
[[noreturn]] void give_up(std::string_view cause);

/// Gives up if a function of the announcer has failed.
void require(int status);

/// Where the program makes a call that is announced or waits for one.
actors_site site_of(const intercepted_call& call);

/// Carries out a call that was announced or entered, and leaves it.
int carry_out(const intercepted_call& call, nested_calls nested = nested_calls::library);

/// Carries out a call that is not checked, with this thread shown as being in it.
int pass_through(const intercepted_call& call, nested_calls nested = nested_calls::library);

/// Returns MPI's `result`. If that is an error, it first waits for the verdict that may explain it.
int settled(int result);

} // namespace check
