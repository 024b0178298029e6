// The entry point of every test program. It gives each test case a deadline, so that a hang fails
// that case by name. `* doctest::timeout(seconds)` on a case replaces the default.
//
// doctest can skip a case only before the run starts, so this also corrects its counts for the
// cases that call `support::skip`. A program in which no case ran in full ends with the status that
// CTest shows as skipped.

#include "support/program.hpp"

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <set>

#include <unistd.h>

namespace {

constexpr unsigned default_deadline_seconds = 120;

std::array<char, 512> overdue_message;
std::atomic<int> failures = 0;
std::set<std::string> skip_reasons;
bool has_run_nothing = false;

void report_overdue(int /*signal*/) {
  [[maybe_unused]] auto written =
      write(STDERR_FILENO, overdue_message.data(), std::strlen(overdue_message.data()));
  _exit(1);
}

// An alarm needs no thread, so tests that count threads see only the library's.
class case_listener : public doctest::IReporter {
public:
  explicit case_listener(const doctest::ContextOptions& /*options*/) {
    std::signal(SIGALRM, report_overdue);
  }

  void test_case_start(const doctest::TestCaseData& test) override {
    unsigned seconds =
        test.m_timeout > 0 ? static_cast<unsigned>(test.m_timeout) : default_deadline_seconds;
    std::snprintf(overdue_message.data(), overdue_message.size(),
                  "\nFAILED: \"%s\" did not end within %u s\n", test.m_name, seconds);
    alarm(seconds);
    name_ = test.m_name;
    skip_reasons.clear();
  }

  void test_case_end(const doctest::CurrentTestCaseStats& result) override {
    alarm(0);
    if (skip_reasons.empty() || !result.testCaseSuccess)
      return;
    ++skipped_;
    for (const std::string& reason : skip_reasons)
      std::cout << "SKIPPED: \"" << name_ << "\": " << reason << '\n' << std::flush;
  }

  // Listeners come before reporters, which count as skipped whatever did not pass the filters.
  void test_run_end(const doctest::TestRunStats& totals) override {
    const_cast<doctest::TestRunStats&>(totals).numTestCasesPassingFilters -= skipped_;
    has_run_nothing = totals.numTestCasesPassingFilters == 0;
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& check) override { failures += check.m_failed ? 1 : 0; }
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}

private:
  const char* name_ = "";
  unsigned skipped_ = 0;
};

} // namespace

void support::skip(const std::string& reason) {
  skip_reasons.insert(reason);
}

int support::failed_checks() {
  return failures;
}

DOCTEST_REGISTER_LISTENER("cases", 1, case_listener);

int main(int argc, char** argv) {
  // A case that misses its deadline ends the process, and what it has printed must not be lost.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  int status = doctest::Context{argc, argv}.run();
  return has_run_nothing ? ACTORS_TEST_SKIP_STATUS : status;
}
