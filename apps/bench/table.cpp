#include "table.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <map>

namespace bench {

namespace {

std::string_view name_of(operation what) {
  return operation_names.at(static_cast<std::size_t>(what));
}

std::string size_text(std::size_t bytes) {
  if (bytes == 0)
    return "";
  if (bytes % (1U << 20U) == 0)
    return fmt::format("{} MiB", bytes >> 20U);
  return bytes % 1024 == 0 ? fmt::format("{} KiB", bytes / 1024) : fmt::format("{} B", bytes);
}

/// Three significant digits, without an exponent.
std::string figure(double value) {
  return fmt::format("{:.{}f}", value, value < 1 ? 3 : value < 10 ? 2 : value < 100 ? 1 : 0);
}

} // namespace

std::string machine_text(const machine_figures& machine) {
  std::string text = fmt::format("{} cores", usable_cores());
  if (machine.cache_line_round_trip_seconds)
    text += fmt::format("; cache-line round trip {:.0f} ns",
                        *machine.cache_line_round_trip_seconds * 1e9);
  return text +
         fmt::format("; memcpy {:.1f} GB/s; a rank that waits a second uses {:.2f}% of a core\n",
                     machine.memcpy_bytes_per_second / 1e9, machine.waiting_core_share * 100);
}

std::string heading_text(const table& results) {
  std::string text = fmt::format("\n{} ranks, median µs per call; the ratio is {}'s time over "
                                 "ours\n\n| {:14} | {:>7} |",
                                 results.ranks, results.rival, "operation", "size");
  std::string rule = fmt::format("|{:-<16}|{:->9}|", "", ":");
  for (const std::string& name : results.names) {
    text += fmt::format(" {:>12} |", name);
    rule += fmt::format("{:->14}|", ":");
  }
  return fmt::format("{} {:>6} |\n{}{:->8}|\n", text, "ratio", rule, ":");
}

std::string row_text(const point& row) {
  std::string text = fmt::format("| {:14} | {:>7} |", name_of(row.what), size_text(row.bytes));
  for (double seconds : row.seconds)
    text += fmt::format(" {:>12} |", figure(seconds * 1e6));
  return text + fmt::format(" {:>6} |\n", row.ratio ? figure(*row.ratio) : "");
}

std::string means_text(const table& results) {
  std::map<operation, std::vector<double>> ratios;
  for (const point& row : results.points)
    if (row.ratio)
      ratios[row.what].push_back(*row.ratio);
  std::string text = ratios.empty() ? "" : "\n";
  for (const auto& [what, all] : ratios) {
    double logarithms = 0;
    for (double ratio : all)
      logarithms += std::log(ratio);
    text += fmt::format("{}: geometric mean {}, lowest {}\n", name_of(what),
                        figure(std::exp(logarithms / static_cast<double>(all.size()))),
                        figure(std::ranges::min(all)));
  }
  return text;
}

std::string latencies_text(const table& results) {
  if (results.latencies.empty())
    return "";
  std::string text = fmt::format(
      "\nmedian µs on the host, to queue a 1 KiB all_reduce, and to synchronize after 3 ms of GPU "
      "work and one\n\n| {:14} | {:>12} | {:>12} | {:>10} |\n|{:-<16}|{:->14}|{:->14}|{:->12}|\n",
      "wait", "actors", "NCCL", "difference", "", ":", ":", ":");
  for (const latency& row : results.latencies)
    text += fmt::format("| {:14} | {:12.2f} | {:12.2f} | {:+10.2f} |\n", row.name,
                        row.checked_seconds * 1e6, row.plain_seconds * 1e6,
                        (row.checked_seconds - row.plain_seconds) * 1e6);
  return text;
}

std::string json_text(const std::optional<machine_figures>& machine,
                      const std::vector<table>& all) {
  using json = nlohmann::ordered_json;
  json out{{"cores", usable_cores()}, {"points", json::array()}};
  if (machine) {
    if (machine->cache_line_round_trip_seconds)
      out["cache_line_round_trip_seconds"] = *machine->cache_line_round_trip_seconds;
    out["memcpy_bytes_per_second"] = machine->memcpy_bytes_per_second;
    out["waiting_core_share"] = machine->waiting_core_share;
  }
  for (const table& results : all) {
    for (const point& row : results.points) {
      json entry{{"ranks", results.ranks}, {"operation", name_of(row.what)}, {"bytes", row.bytes}};
      for (std::size_t at = 0; at < row.seconds.size(); ++at)
        entry["seconds"][results.names[at]] = row.seconds[at];
      if (auto ratio = row.ratio)
        entry["ratio"] = *ratio;
      out["points"].push_back(std::move(entry));
    }
    for (const latency& row : results.latencies) {
      json entry{{"ranks", results.ranks}, {"name", row.name}};
      entry["seconds"] = json{{"actors", row.checked_seconds}, {"NCCL", row.plain_seconds}};
      out["latencies"].push_back(std::move(entry));
    }
  }
  return out.dump(1) + "\n";
}

} // namespace bench
