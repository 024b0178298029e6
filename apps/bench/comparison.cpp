#include "comparison.hpp"

#include "machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace bench {

namespace {

constexpr double sample_seconds = 0.02;

/// A contender whose single call takes longer than this, and this many times the best, is timed
/// only once. An MPI that spins on shared cores would otherwise take hours.
constexpr double hopeless_seconds = 0.01;
constexpr double hopeless_factor = 20;

double checked_time(contender& library, const trial& plan) {
  sample taken = library.run(plan);
  if (!taken.is_correct)
    throw std::runtime_error{
        fmt::format("{} gave a wrong result for {} of {} doubles", library.name(),
                    operation_names.at(static_cast<std::size_t>(plan.what)), plan.count)};
  return taken.seconds_per_call;
}

/// Sets the number of calls so that a sample takes about `sample_seconds`; returns a first time.
double calibrate(contender& library, trial& plan) {
  for (plan.calls = 2;; plan.calls *= 16) {
    double each = checked_time(library, plan);
    if (each * static_cast<double>(plan.calls) >= sample_seconds / 16) {
      plan.calls = std::max<std::uint64_t>(4, static_cast<std::uint64_t>(sample_seconds / each));
      return each;
    }
  }
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  double place = fraction * static_cast<double>(values.size() - 1);
  auto below = static_cast<std::size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   place - static_cast<double>(below));
}

/// Of the rounds in which all round trips around both samples are `wanted`.
std::optional<paired_ratio> pair_up(const std::vector<timing>& ours,
                                    const std::vector<timing>& theirs,
                                    const std::function<bool(double)>& wanted) {
  std::vector<double> our_times;
  std::vector<double> their_times;
  std::vector<double> ratios;
  for (std::size_t round = 0; round < std::min(ours.size(), theirs.size()); ++round)
    if (std::ranges::all_of(ours[round].round_trips, wanted) &&
        std::ranges::all_of(theirs[round].round_trips, wanted))
      ratios.push_back(their_times.emplace_back(theirs[round].seconds) /
                       our_times.emplace_back(ours[round].seconds));
  if (ratios.empty())
    return std::nullopt;
  return paired_ratio{median(their_times) / median(our_times), quantile(ratios, 0.25),
                      quantile(ratios, 0.75), ratios.size()};
}

void keep_lowest(std::optional<paired_ratio>& lowest, const std::optional<paired_ratio>& other) {
  if (other && (!lowest || other->ratio < lowest->ratio))
    lowest = other;
}

void draw_ratios(point& row, const contenders& all, double far) {
  for (std::size_t at = 0; at < all.size(); ++at) {
    std::vector<double> times;
    for (const timing& each : row.samples[at])
      times.push_back(each.seconds);
    if (!times.empty())
      row.seconds[at] = median(times);
    if (!all[at]->is_mpi())
      continue;
    double ratio = row.seconds[at] / row.seconds.front();
    row.ratio = std::min(row.ratio.value_or(ratio), ratio);
    keep_lowest(row.near, pair_up(row.samples.front(), row.samples[at],
                                  [far](double trip) { return trip < far; }));
    keep_lowest(row.far, pair_up(row.samples.front(), row.samples[at],
                                 [far](double trip) { return trip >= far; }));
  }
}

} // namespace

point compare(const contenders& all, int ranks, operation what, std::size_t bytes,
              const method& how) {
  std::vector<trial> plans(all.size(), {what, how.touches_data, bytes / sizeof(double)});
  point row{what, bytes, {}, {}};
  for (std::size_t at = 0; at < all.size(); ++at)
    row.seconds.push_back(calibrate(*all[at], plans[at]));
  double hopeless = std::max(hopeless_seconds, hopeless_factor * std::ranges::min(row.seconds));

  row.samples.resize(all.size());
  std::vector<double> trips{cache_line_round_trip()};
  for (int round = 0; round < how.rounds; ++round) {
    for (std::size_t turn = 0; turn < all.size(); ++turn) {
      std::size_t at = (turn + round) % all.size();
      if (row.seconds[at] > hopeless)
        continue;
      double before = trips.back();
      double seconds = checked_time(*all[at], plans[at]);
      row.samples[at].push_back({seconds, {before, trips.emplace_back(cache_line_round_trip())}});
    }
  }
  draw_ratios(row, all, how.far_nanoseconds * 1e-9);
  row.limit_seconds = limit_of(plans.front(), ranks, median(trips));
  return row;
}

double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

} // namespace bench
