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

constexpr std::size_t figure_width = 6;
constexpr std::size_t spread_width = 19;

std::size_t width_of(const std::string& name) {
  return std::max(name.size(), figure_width);
}

std::string spread_text(const std::optional<paired_ratio>& pairs) {
  return pairs ? fmt::format("{} ({:.2f} to {:.2f})", figure(pairs->ratio), pairs->low, pairs->high)
               : "";
}

std::string mean_text(std::string_view name, const std::vector<double>& ratios) {
  double logarithms = 0;
  for (double ratio : ratios)
    logarithms += std::log(ratio);
  return fmt::format("{}: geometric mean {}, lowest {}\n", name,
                     figure(std::exp(logarithms / static_cast<double>(ratios.size()))),
                     figure(std::ranges::min(ratios)));
}

using json = nlohmann::ordered_json;

void add_distances(json& entry, const table& results, const point& row) {
  entry["limit_seconds"] = row.limit_seconds;
  for (const auto& [name, pairs] : {std::pair{"near", row.near}, std::pair{"far", row.far}})
    if (pairs)
      entry[name] = json{{"ratio", pairs->ratio},
                         {"low", pairs->low},
                         {"high", pairs->high},
                         {"pairs", pairs->pairs}};
  for (std::size_t at = 0; at < row.samples.size(); ++at)
    for (const timing& each : row.samples[at])
      entry["samples"][results.names[at]].push_back(
          json{{"seconds", each.seconds}, {"round_trip_seconds", each.round_trips}});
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
  auto add_column = [&](std::string_view name, std::size_t width) {
    text += fmt::format(" {:>{}} |", name, width);
    rule += fmt::format("{:->{}}|", ":", width + 2);
  };
  for (const std::string& name : results.names)
    add_column(name, width_of(name));
  add_column("ratio", figure_width);
  if (results.has_distances) {
    add_column("near cores", spread_width);
    add_column("far cores", spread_width);
    add_column("limit", figure_width);
  }
  return text + "\n" + rule + "\n";
}

std::string row_text(const table& results, const point& row) {
  std::string text = fmt::format("| {:14} | {:>7} |", name_of(row.what), size_text(row.bytes));
  auto add_cell = [&](const std::string& cell, std::size_t width) {
    text += fmt::format(" {:>{}} |", cell, width);
  };
  for (std::size_t at = 0; at < row.seconds.size(); ++at)
    add_cell(figure(row.seconds[at] * 1e6), width_of(results.names[at]));
  add_cell(row.ratio ? figure(*row.ratio) : "", figure_width);
  if (results.has_distances) {
    add_cell(spread_text(row.near), spread_width);
    add_cell(spread_text(row.far), spread_width);
    add_cell(figure(row.limit_seconds * 1e6), figure_width);
  }
  return text + "\n";
}

std::string means_text(const table& results) {
  std::map<operation, std::vector<double>> ratios;
  std::vector<double> all;
  for (const point& row : results.points)
    if (row.ratio)
      all.push_back(ratios[row.what].emplace_back(*row.ratio));
  std::string text = ratios.empty() ? "" : "\n";
  for (const auto& [what, own] : ratios)
    text += mean_text(name_of(what), own);
  return ratios.size() > 1 ? text + mean_text("all", all) : text;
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
      if (results.has_distances)
        add_distances(entry, results, row);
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
