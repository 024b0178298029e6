#include "layer/checks.hpp"

#include "layer/python.hpp"

#include <mpi.h>

#include <cstdio>

#include <unistd.h>

namespace check {

namespace {

thread_local bool is_unseen = false;

} // namespace

bool is_checking() {
  return !is_unseen && announcer != nullptr;
}

unseen_calls::unseen_calls(nested_calls nested) : was_unseen_(is_unseen) {
  is_unseen = was_unseen_ || nested == nested_calls::library;
}

unseen_calls::~unseen_calls() {
  is_unseen = was_unseen_;
}

void give_up(std::string_view cause) {
  std::fprintf(stderr, "actors check: %.*s\n", static_cast<int>(cause.size()), cause.data());
  std::fflush(nullptr);
  _exit(1);
}

void require(int status) {
  if (status != 0)
    give_up(actors_last_error());
}

actors_site site_of(const intercepted_call& call) {
  return python_site(call.caller).value_or(actors_site{nullptr, 0, call.caller});
}

int carry_out(const intercepted_call& call, nested_calls nested) {
  // An error handler may throw.
  struct leaver {
    ~leaver() {
      if (actors_announcer* self = announcer)
        actors_leave(self);
    }
  } at_end;
  unseen_calls scope{nested};
  return call.proceed();
}

int pass_through(const intercepted_call& call, nested_calls nested) {
  if (!is_checking())
    return call.proceed();
  actors_site site = site_of(call);
  require(actors_enter(announcer, call.name, &site, nullptr, 0));
  return carry_out(call, nested);
}

int settled(int result) {
  if (result != MPI_SUCCESS && is_checking())
    actors_settle(announcer);
  return result;
}

} // namespace check
