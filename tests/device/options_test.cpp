// Options as variables and as JSON.

#include "device/checks.hpp"
#include "support/program.hpp"

#include <actors/actors.hpp>

#include <cstdlib>

using namespace actors;
using namespace std::chrono_literals;

namespace {

class variable {
public:
  variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  variable(const variable&) = delete;
  variable& operator=(const variable&) = delete;
  ~variable() { unsetenv(name_); }

private:
  const char* name_;
};

} // namespace

TEST_CASE("every option of version 1 is read from JSON, and written back the same") {
  std::string sample =
      support::read_file(ACTORS_TEST_SOURCE_DIR "/tests/device/samples/options-v1.json");
  options read = options_from_json(sample);
  CHECK(read.ranks == 4);
  CHECK(read.transport == transport_kind::mailbox);
  CHECK(read.timeout == 90s);
  CHECK(read.warn_after == 250ms);
  CHECK(read.check_finite == false);
  CHECK(read.trace == "trace.json");
  CHECK(read.device == device_choice::parse("cuda:2,3"));
  CHECK(read.host_memory == budget::bytes(std::uint64_t{8} << 30U));
  CHECK(read.device_memory == budget::percent_of_available(62.5));
  CHECK(read.precision == element_kind::bf16);
  CHECK(options_to_json(read) + "\n" == sample);
}

TEST_CASE("options that are unset stay so, and an endless time survives") {
  CHECK(options_to_json({}) == "{\n  \"version\": 1\n}");
  options given;
  given.timeout = std::chrono::duration<double>{std::numeric_limits<double>::infinity()};
  given.warn_after = std::chrono::duration<double>{1.0 / 3};
  options back = options_from_json(options_to_json(given));
  CHECK(back.timeout == given.timeout);
  CHECK(back.warn_after == given.warn_after);
  CHECK(!back.ranks);
}

TEST_CASE("JSON that a person wrote is read") {
  options read =
      options_from_json("\ufeff{ // by hand\r\n \"timeout\": \"2 min\", \"ranks\": \"3\", "
                        "\"summary\": \"Yes\", \"host_memory\": 4096, \"trace\": null}");
  CHECK(read.timeout == 2min);
  CHECK(read.ranks == 3);
  CHECK(read.summary == true);
  CHECK(read.host_memory == budget::bytes(4096));
  CHECK(!read.trace);
  CHECK(options_from_json(R"({"version": "1", "ranks": 4.0})").ranks == 4);
  CHECK(options_from_json(R"({"version": 1.0, "threads": "2.0"})").threads == 2);
}

TEST_CASE("a bad value or an unknown key is named") {
  std::vector<std::pair<const char*, const char*>> cases{
      {R"({"rank": 2})", R"(there is no option "rank"; the options are ranks, transport)"},
      {R"({"ranks": 2.5})", R"(the option "ranks" is "2.5", but must be a whole number)"},
      {R"({"ranks": 1, "ranks": 2})", R"("ranks" is given twice)"},
      {R"({"host_memory": "8 GiG"})",
       R"(the option "host_memory": "8 GiG" is not a memory budget)"},
      {R"({"precision": "i32"})", "must be f16, bf16, f32 or f64"},
      {R"({"trace": true})", "must be a path"},
      {R"({"device": ["cuda"]})", "cannot be a JSON object or array"},
      {R"({"version": 2})", "have version 2, and this library reads version 1"},
      {"{\n\"ranks\": 2,\n}", "line 3"},
      {"[]", "must be a JSON object"}};
  for (const auto& each : cases)
    CHECK_REFUSED(usage_error, options_from_json(each.first), each.second);
  options given;
  given.precision = element_kind::u8;
  CHECK_REFUSED(usage_error, run(given, [](rank_context&) {}), "options.precision must be");
}

TEST_CASE("variables set what the code leaves unset") {
  variable device{"ACTORS_DEVICE", "CPU"};
  variable memory{"ACTORS_HOST_MEMORY", "64 KiB"};
  variable precision{"ACTORS_PRECISION", "float"};
  variable threads{"ACTORS_THREADS", "7"};
  options given;
  given.ranks = 2;
  given.threads = 3;
  run(given, [](rank_context& self) {
    device_context& context = self.device();
    CHECK(context.kind() == device_kind::cpu);
    CHECK(context.usage().limit == 32 * 1024);
    CHECK(context.precision() == element_kind::f32);
    CHECK(context.threads() == 3);
    buffer data = context.full({2}, 1.5);
    self.world().all_reduce(data.as<double>(), sum);
    CHECK(data.host<double>()[1] == 3);
  });
  variable bad{"ACTORS_DEVICE_MEMORY", "200%"};
  CHECK_REFUSED(usage_error, run(given, [](rank_context&) {}), "ACTORS_DEVICE_MEMORY: \"200%\"");
}

#ifdef ACTORS_TEST_HAS_APPS
TEST_CASE("actors info prints what a job would get, or what is wrong with the variables") {
  auto info = [](const std::vector<std::string>& variables) {
    return support::run_program({support::program_path("actors"), "info"}, variables);
  };
  support::program_result shown =
      info({"ACTORS_DEVICE=cpu", "ACTORS_RANKS=4", "ACTORS_HOST_MEMORY=1GiB"});
  CHECK(shown.status == 0);
  CHECK_HAS(shown.out, "transports: shared (or mailbox) for host memory");
  CHECK_HAS(shown.out, "rank 0 of 4\ndevice: CPU, asked for as \"cpu\"");
  CHECK_HAS(shown.out, "limit 256 MiB");

  shown = info({"ACTORS_DEVICE=cuda", "CUDA_VISIBLE_DEVICES=-1"});
  CHECK(shown.status == 1);
  CHECK_HAS(shown.err, "the device \"cuda\" was asked for, but ");
}
#endif
