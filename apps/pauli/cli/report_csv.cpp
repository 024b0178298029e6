#include "cli/report.hpp"

#include <fmt/core.h>

namespace pauli {

namespace {

std::string csv_field(const std::string& text) {
  if (text.find_first_of(",\"") == std::string::npos)
    return text;
  std::string field = "\"";
  for (char letter : text)
    field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

} // namespace

std::string as_csv(const report& done) {
  std::vector<std::size_t> runs = done.finished_runs();
  std::string text = "step";
  for (std::size_t run : runs)
    text += ',' + csv_field(done.asked.name_of(run));
  for (int step = 1; step <= done.asked.setup.repeats; ++step) {
    text += fmt::format("\n{}", step);
    for (std::size_t run : runs)
      text += fmt::format(",{}", done.result(run).series.at(step - 1));
  }
  return text + '\n';
}

} // namespace pauli
