#include "cli/job.hpp"

#include "cli/report.hpp"
#include "common/file.hpp"
#include "common/program.hpp"
#include "common/text.hpp"

#include <fmt/core.h>

#include <chrono>

namespace fit {

namespace {

void load_events(actors::rank_context& self, event_store& events, report& done) {
  const actors::communicator& world = self.world();
  const value_range& range = done.asked.range;
  std::int64_t outside = 0;
  done.partition = read_share(self, done.asked.source, [&](double value, double weight) {
    if (value < range.low || value > range.high)
      ++outside;
    else
      events.add((value - range.low) / range.length(), weight);
  });
  app::require_success(world, [&] { events.seal(); }, "storing events");

  std::array counts{static_cast<std::int64_t>(events.size()), outside};
  world.all_reduce(counts, actors::sum, "events inside and outside");
  done.events = counts[0];
  done.outside = counts[1];
  if (done.events == 0)
    throw app::job_error{fmt::format("no event is in the range {}:{}; the input has {}", range.low,
                                     range.high, app::counted(done.outside, "row"))};

  actors::memory_usage usage = self.device().usage();
  std::array largest{events.size_bytes(), usage.limit, usage.peak, events.chunks()};
  world.all_reduce(largest, actors::max, "memory");
  done.memory = {largest[0], largest[1], largest[2], largest[3]};
}

void write_file(const std::string& path, const std::string& text) {
  app::open_file file = app::open_to_write(path);
  if (std::fputs(text.c_str(), file.get()) < 0 || std::fflush(file.get()) != 0)
    app::throw_write_error(path);
}

} // namespace

std::string run_rank(actors::rank_context& self, const settings& chosen) {
  const actors::communicator& world = self.world();
  auto start = std::chrono::steady_clock::now();
  report done;
  done.asked = chosen;
  done.ranks = world.size();
  done.precision = self.device().precision();
  auto check_precision = [&] {
    if (done.precision != actors::element_kind::f32 && done.precision != actors::element_kind::f64)
      throw std::runtime_error{"ACTORS_PRECISION must be f32 or f64 for a fit"};
  };
  app::require_success(world, check_precision, "precision");

  event_store events{self.device(),
                     chosen.source.columns.weight_column ? weighting::per_event : weighting::none};
  load_events(self, events, done);
  done.found = find_estimate(world, events, chosen.shape);
  done.data = fill_histogram(world, events, chosen.bins);
  done.seconds = std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();

  auto draw = [&] {
    if (world.rank() == 0 && !chosen.plot_path.empty())
      write_file(chosen.plot_path, as_svg(done));
  };
  app::require_success(world, draw, "drawing");
  return chosen.job.format == app::output_format::json ? as_json(done) : as_text(done);
}

} // namespace fit
