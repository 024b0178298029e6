// The entry point of every test program. It gives each test case a deadline, so that a hang fails
// that case by name. `* doctest::timeout(seconds)` on a case replaces the default.

#include "support/program.hpp"

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>

#include <unistd.h>

namespace {

constexpr unsigned default_deadline_seconds = 120;

std::array<char, 512> overdue_message;
std::atomic<int> failures = 0;

void report_overdue(int /*signal*/) {
  [[maybe_unused]] auto written =
      write(STDERR_FILENO, overdue_message.data(), std::strlen(overdue_message.data()));
  _exit(1);
}

// An alarm needs no thread, so tests that count threads see only the library's.
struct deadline_listener : doctest::IReporter {
  explicit deadline_listener(const doctest::ContextOptions& /*options*/) {
    std::signal(SIGALRM, report_overdue);
  }

  void test_case_start(const doctest::TestCaseData& test) override {
    unsigned seconds =
        test.m_timeout > 0 ? static_cast<unsigned>(test.m_timeout) : default_deadline_seconds;
    std::snprintf(overdue_message.data(), overdue_message.size(),
                  "\nFAILED: \"%s\" did not end within %u s\n", test.m_name, seconds);
    alarm(seconds);
  }

  void test_case_end(const doctest::CurrentTestCaseStats&) override { alarm(0); }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& check) override { failures += check.m_failed ? 1 : 0; }
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};

} // namespace

int support::failed_checks() {
  return failures;
}

DOCTEST_REGISTER_LISTENER("deadline", 1, deadline_listener);
