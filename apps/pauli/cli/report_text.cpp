#include "cli/report.hpp"

#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace pauli {

namespace {

using app::format_size;
using app::grouped;
using app::row;

using table_row = std::vector<std::string>;

/// Aligns the columns, leaving out those that have nothing under their heading.
std::string aligned(const std::vector<table_row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (std::size_t column = 0; column < widths.size(); ++column)
    if (std::any_of(rows.begin() + 1, rows.end(),
                    [&](const table_row& cells) { return !cells[column].empty(); }))
      for (const table_row& cells : rows)
        widths[column] = std::max(widths[column], cells[column].size() + 2);
  std::string text;
  for (const table_row& cells : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column)
      if (widths[column] > 0)
        text += fmt::format("{:<{}}", cells[column], widths[column]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string value_text(double expectation) {
  return fmt::format("{:.12g}", expectation);
}

std::string beside(const std::optional<std::int64_t>& published) {
  return published ? "published " + grouped(*published) : "";
}

std::string only_result(const report& done) {
  const outcome& result = done.result(0);
  std::optional<published_result> found = done.published(0);
  published_result published = found.value_or(published_result{});
  std::string text =
      row("expectation", value_text(result.expectation),
          found ? fmt::format("published {} ({})", published.expectation, published.source) : "");
  text += row("terms", grouped(result.terms), beside(published.terms));
  text += row("peak terms", grouped(result.peak_terms), beside(published.peak_terms));
  text += row("dropped weight", fmt::format("{:.6g}", result.dropped.squares));
  text += row("error bound", fmt::format("{:.6g}", result.dropped.magnitudes));
  text += row("device", done.device);
  text += row("ranks", fmt::format("{}, imbalance {:.3f}", done.ranks, result.imbalance));
  return text + row("remote gates", fmt::format("{}, moving {}", grouped(result.remote_gates),
                                                format_size(result.bytes_moved)));
}

table_row result_row(const report& done, std::size_t run) {
  const problem& asked = done.asked;
  std::size_t rung_index = asked.rung_index(run);
  table_row cells{short_name(asked.observable_of(run)),
                  asked.ladder.empty() ? "" : asked.ladder[rung_index].name};
  if (!done.is_finished(run)) {
    cells.emplace_back("unfinished");
    return cells;
  }
  const outcome& result = done.result(run);
  std::string change;
  if (std::size_t coarser = run - asked.observables.size();
      rung_index > 0 && done.is_finished(coarser))
    change = fmt::format("{:+.2g}", result.expectation - done.result(coarser).expectation);
  std::optional<published_result> published = done.published(run);
  cells.insert(
      cells.end(),
      {value_text(result.expectation), change, grouped(result.terms), grouped(result.peak_terms),
       fmt::format("{:.6g}", result.dropped.squares),
       fmt::format("{:.2f} s", done.reached.runs[run].seconds),
       published ? fmt::format("{} ({})", published->expectation, published->source) : ""});
  return cells;
}

std::string results_table(const report& done) {
  std::vector<table_row> rows{{"observable", "cutoff", "expectation", "change", "terms",
                               "peak terms", "dropped weight", "time", "published"}};
  for (std::size_t measured = 0; measured < done.asked.observables.size(); ++measured) {
    for (std::size_t rung_index = 0; rung_index < done.asked.rungs(); ++rung_index) {
      rows.push_back(result_row(done, done.asked.run_of(rung_index, measured)));
      rows.back().resize(rows.front().size());
    }
  }
  return aligned(rows);
}

std::string series_table(const report& done, std::span<const std::size_t> runs) {
  std::vector<table_row> rows{{"step"}};
  for (int step = 1; step <= done.asked.setup.repeats; ++step)
    rows.push_back({std::to_string(step)});
  for (std::size_t run : runs) {
    rows.front().push_back(done.asked.short_name_of(run));
    for (std::size_t step = 1; step < rows.size(); ++step)
      rows[step].push_back(value_text(done.result(run).series.at(step - 1)));
  }
  return aligned(rows);
}

} // namespace

std::string as_text(const report& done) {
  const experiment& setup = done.asked.setup;
  std::string text =
      row("circuit", fmt::format("{} qubits, {} gates", setup.step.qubits, grouped(setup.gates())));
  if (done.asked.runs() == 1)
    text += only_result(done);
  else
    text += row("device", done.device) + row("ranks", std::to_string(done.ranks));
  if (done.peak_memory)
    text += row("peak memory", format_size(*done.peak_memory));
  text += row("time", fmt::format("{:.2f} s", done.reached.seconds));
  if (done.asked.runs() > 1)
    text += '\n' + results_table(done);
  if (!setup.has_series || setup.repeats == 0)
    return text;

  constexpr std::size_t most_columns = 5;
  std::vector<std::size_t> runs = done.finished_runs();
  for (std::size_t first = 0; first < runs.size(); first += most_columns)
    text += '\n' + series_table(done, std::span{runs}.subspan(
                                          first, std::min(most_columns, runs.size() - first)));
  return text;
}

} // namespace pauli
