#include "cli/report.hpp"

#include "common/text.hpp"

#include <fmt/core.h>

namespace pauli {

namespace {

using app::format_size;
using app::grouped;
using app::row;

std::string beside(const std::optional<std::int64_t>& published) {
  return published ? "published " + grouped(*published) : "";
}

} // namespace

std::string as_text(const report& done) {
  const outcome& result = done.result;
  published_result published = done.published.value_or(published_result{});
  std::string text = row("circuit", fmt::format("{} qubits, {} gates", done.qubits,
                                                grouped(static_cast<std::int64_t>(done.gates))));
  text +=
      row("expectation", fmt::format("{:.12g}", result.expectation),
          done.published ? fmt::format("published {} ({})", published.expectation, published.source)
                         : "");
  text += row("terms", grouped(result.terms), beside(published.terms));
  text += row("peak terms", grouped(result.peak_terms), beside(published.peak_terms));
  text += row("dropped weight", fmt::format("{:.6g}", result.dropped.squares));
  text += row("error bound", fmt::format("{:.6g}", result.dropped.magnitudes));
  text += row("device", done.device);
  text += row("ranks", fmt::format("{}, imbalance {:.3f}", done.ranks, result.imbalance));
  text += row("remote gates", fmt::format("{}, moving {}", grouped(result.remote_gates),
                                          format_size(result.bytes_moved)));
  text += row("peak memory", format_size(done.peak_memory));
  return text + row("time", fmt::format("{:.2f} s", done.seconds));
}

} // namespace pauli
