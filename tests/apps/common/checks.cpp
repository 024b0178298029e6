#include "apps/common/checks.hpp"

#include "common/input_error.hpp"

#include <doctest/doctest.h>

#include <unistd.h>

namespace app_checks {

support::program_result tested_program::operator()(const words& arguments,
                                                   const words& environment) const {
  return support::run_program(words{support::program_path(name)} + arguments, environment);
}

void tested_program::check_failure(const words& arguments, int status,
                                   std::string_view message) const {
  support::program_result result = (*this)(arguments);
  INFO(result.err);
  CHECK(result.status == status);
  CHECK(result.out.empty());
  CHECK(has(result.err, message));
}

double number(const support::program_result& result, std::string_view key,
              std::string_view within) {
  INFO(result.err);
  REQUIRE(result.status == 0);
  std::string label = fmt::format("\"{}\":", key);
  std::size_t start = result.out.find(label, result.out.find(within));
  REQUIRE(start != std::string::npos);
  return std::stod(result.out.substr(start + label.size()));
}

std::string refusal(const std::function<void()>& read) {
  try {
    read();
  } catch (const app::input_error& error) {
    return error.what();
  }
  return "accepted";
}

std::optional<std::string> reference_file(const std::string& name) {
  std::string path = ACTORS_TEST_SOURCE_DIR "/../shared/data/" + name;
  if (access(path.c_str(), R_OK) == 0)
    return path;
  support::skip("there is no ../shared/data/" + name);
  return std::nullopt;
}

} // namespace app_checks
