#include "actors/announcer.hpp"
#include "actors/error.hpp"

#include <array>

struct actors_announcer : actors::announcer {
  using announcer::announcer;
};

namespace {

/// It is not a string, since it is used while the program exits and when memory has run out.
thread_local std::array<char, 2048> last_error{};

template <class Work>
int attempt(Work work) noexcept {
  try {
    work();
    return 0;
  } catch (const std::exception& problem) {
    last_error[std::string_view{problem.what()}.copy(last_error.data(), last_error.size() - 1)] = 0;
    return -1;
  }
}

template <class T>
T& given(T* pointer, const char* what) {
  if (pointer == nullptr) [[unlikely]]
    throw actors::usage_error{std::string{what} + " is a null pointer"};
  return *pointer;
}

actors::announcer& given(actors_announcer* self) {
  return given(self, "the announcer");
}

template <class T>
std::span<const T> given(const T* first, std::size_t count, const char* what) {
  return {count != 0 ? &given(first, what) : nullptr, count};
}

} // namespace

const char* actors_last_error() {
  return last_error.data();
}

actors_announcer* actors_start(const actors_job* job, const actors_hooks* hooks) {
  actors_announcer* made = nullptr;
  attempt([&] {
    made = new actors_announcer{given(job, "the job"), hooks != nullptr ? *hooks : actors_hooks{}};
  });
  return made;
}

actors_communicator actors_open(actors_announcer* self, uint64_t key, const char* name,
                                const int* ranks, size_t size) {
  actors_communicator opened = 0;
  attempt([&] {
    opened =
        given(self).open(key, &given(name, "the name"), given(ranks, size, "the list of ranks"));
  });
  return opened;
}

int actors_rename(actors_announcer* self, actors_communicator on, const char* name) {
  return attempt([&] { given(self).rename(on, &given(name, "the name")); });
}

int actors_close(actors_announcer* self, actors_communicator on) {
  return attempt([&] { given(self).close(on); });
}

int actors_announce(actors_announcer* self, actors_communicator on, const actors_call* call,
                    actors_ticket* ticket) {
  return attempt([&] {
    actors_ticket made = given(self).announce(on, given(call, "the call"));
    if (ticket != nullptr)
      *ticket = made;
  });
}

int actors_enter(actors_announcer* self, const char* operation, const actors_site* site,
                 const actors_ticket* awaited, size_t count) {
  return attempt([&] {
    given(self).enter(operation, site != nullptr ? *site : actors_site{},
                      given(awaited, count, "the list of tickets"));
  });
}

int actors_leave(actors_announcer* self) {
  return attempt([&] { given(self).leave(); });
}

int actors_settle(actors_announcer* self) {
  return attempt([&] { given(self).settle(); });
}

int actors_fail(actors_announcer* self, const char* message) {
  return attempt([&] { given(self).fail(&given(message, "the message")); });
}

int actors_abandon(actors_announcer* self) {
  return attempt([&] { given(self).abandon(); });
}

int actors_depart(actors_announcer* self) {
  return attempt([&] { given(self).depart(); });
}

void actors_finish(actors_announcer* self) {
  delete self;
}
