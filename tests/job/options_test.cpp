#include "support/environment.hpp"
#include "support/jobs.hpp"
#include "support/program.hpp"

#include <pthread.h>
#include <sys/resource.h>

namespace host_options {
namespace {

using namespace support;

int size_under(const actors::options& options) {
  return actors::run(options, [](actors::rank_context& self) { return self.world().size(); })
      .front();
}

TEST_CASE("a variable sets what the code leaves unset") {
  scoped_variable three{"ACTORS_RANKS", " 3 "};
  CHECK(size_under({}) == 3);
  CHECK(size_under(job_of(5)) == 5);
}

TEST_CASE("a body has the stack that is asked for") {
  auto own_stack = [] {
    pthread_attr_t attributes;
    std::size_t bytes = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
  };
  auto stack_of_body = [&] {
    return actors::run(job_of(1), [&](actors::rank_context&) { return own_stack(); }).front();
  };
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_STACK, &before) == 0);
  constexpr rlim_t large = rlim_t{48} << 20;
  if (before.rlim_max != RLIM_INFINITY) {
    skip("the stack has a hard limit");
    return;
  }
  // A sanitizer would clear the shadow of all that stack.
  for (rlim_t limit : {large, is_sanitized ? large : RLIM_INFINITY}) {
    rlimit raised{limit, RLIM_INFINITY};
    REQUIRE(setrlimit(RLIMIT_STACK, &raised) == 0);
    CHECK(stack_of_body() >= large);
  }
  setrlimit(RLIMIT_STACK, &before);
  scoped_variable size{"ACTORS_STACK_SIZE", "100 MiB"};
  CHECK((stack_of_body() >> 20) == 100);
}

TEST_CASE("a bad option or variable is named, with what was expected") {
  auto refusal_with = [](const char* name, const char* value) {
    scoped_variable bad{name, value};
    return text(refusal_of([] { size_under({}); }));
  };
  CHECK(refusal_with("ACTORS_TRANSPORT", "carrier pigeon") ==
        holds("ACTORS_TRANSPORT is \"carrier pigeon\", but must be shared or mailbox"));
  CHECK(refusal_with("ACTORS_RANKS", "4x") == holds("ACTORS_RANKS"));
  CHECK(refusal_with("ACTORS_RANKS", "0") == holds("a whole number from 1"));
  CHECK(refusal_with("ACTORS_TIMEOUT", "soon") == holds("a positive time"));
  CHECK(refusal_with("ACTORS_TIMEOUT", "nan") == holds("a positive time"));
  for (const char* size : {"50%", "1KiB", "large"})
    CHECK(refusal_with("ACTORS_STACK_SIZE", size) == holds("must be a size from 64KiB"));
  CHECK(refusal_with("ACTORS_SUMMARY", "maybe") == holds("ACTORS_SUMMARY"));
  CHECK(refusal_with("ACTORS_TRACE", "/no/such/folder/trace.json") ==
        holds("cannot write the trace to /no/such/folder/trace.json: No such file"));
  CHECK(text(refusal_of([] { size_under(job_of(-2)); })) == holds("options.ranks"));

  CHECK(refusal_with("ACTORS_TRANSPORT", "Mailbox") == "no usage_error");
  CHECK(refusal_with("ACTORS_TIMEOUT", "1.5 min") == "no usage_error");
}

} // namespace
} // namespace host_options
