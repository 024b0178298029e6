#include "cli/report.hpp"

#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fit {

namespace {

constexpr int chart_lines = 16;

std::string memory_text(const memory_decision& memory) {
  std::string share = app::format_size(memory.share);
  if (memory.chunks == 0)
    return fmt::format("held: a rank's share is at most {}", share);
  return fmt::format("streamed in {}: a rank's share of {} is over its budget of {}",
                     app::counted(static_cast<std::int64_t>(memory.chunks), "chunk"), share,
                     app::format_size(memory.limit));
}

/// A column of letters for each bin.
std::string chart(const report& done) {
  const histogram& data = done.data;
  double tallest = done.tallest();
  auto level = [&](double height) { return std::lround(height / tallest * chart_lines); };
  std::string text;
  for (int line = chart_lines; line > 0; --line) {
    std::string letters;
    for (std::size_t bin = 0; bin < data.bins(); ++bin) {
      double fitted = done.expected(data.edge(bin), data.edge(bin + 1)).total;
      letters += level(fitted) == line ? '*' : level(data.weights[bin]) >= line ? '#' : ' ';
    }
    letters.erase(letters.find_last_not_of(' ') + 1);
    std::string label = line % 4 == 0 ? fmt::format("{:.4g}", tallest * line / chart_lines) : "";
    text += fmt::format("{:>10} |{}\n", label, letters);
  }
  std::string low = fmt::format("{}", done.asked.range.low);
  return text + fmt::format("{:>10} +{:-<{}}\n", 0, "", data.bins()) +
         fmt::format("{:12}{} {:>{}}\n", "", low, done.asked.range.high,
                     std::max(data.bins(), low.size() + 2) - low.size() - 1) +
         fmt::format("{:12}# events in a bin    * fit\n", "");
}

} // namespace

std::string as_text(const report& done) {
  using app::row;
  std::string text =
      row("events", fmt::format("{} in the range, {} outside it", app::grouped(done.events),
                                app::grouped(done.outside)));
  if (done.asked.source.columns.weight_column)
    text += row("sum of weights", fmt::format("{:.8g}", done.data.total_weight()));
  text += row("model", fmt::format("{} over an exponential", done.signal_name()));
  for (const parameter& each : done.parameters())
    text += row(each.name, with_uncertainty(each, "+-"));
  text += row("nll", fmt::format("{:.4f}", done.nll()));
  text += row("ranks", fmt::format("{}, sharing by {}, in {}", done.ranks, name_of(done.partition),
                                   done.precision_name()));
  text += row("memory", memory_text(done.memory));
  text +=
      row("time", fmt::format("{:.2f} s, {} evaluations", done.seconds, done.found.evaluations));
  return text + '\n' + chart(done);
}

} // namespace fit
