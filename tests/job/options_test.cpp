#include "support/environment.hpp"
#include "support/jobs.hpp"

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
  CHECK(refusal_with("ACTORS_SUMMARY", "maybe") == holds("ACTORS_SUMMARY"));
  CHECK(refusal_with("ACTORS_TRACE", "/no/such/folder/trace.json") ==
        holds("cannot write the trace to /no/such/folder/trace.json: No such file"));
  CHECK(text(refusal_of([] { size_under(job_of(-2)); })) == holds("options.ranks"));

  CHECK(refusal_with("ACTORS_TRANSPORT", "Mailbox") == "no usage_error");
  CHECK(refusal_with("ACTORS_TIMEOUT", "1.5 min") == "no usage_error");
}

} // namespace
} // namespace host_options
