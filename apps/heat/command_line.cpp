#include "command_line.hpp"

#include "common/command_line.hpp"
#include "common/input_error.hpp"
#include "common/text.hpp"

#include <charconv>
#include <limits>

namespace heat {

namespace {

using word = const std::string&;

constexpr int largest_count = std::numeric_limits<int>::max();
constexpr int deepest_halo = 64;

constexpr const char* examples = R"(Examples:
  actors-heat --size 1024x768 --steps 500 --output heat.png
  actors-heat --image start.png --steps 20000 --checkpoint run.heat)";

double read_rate(word text, word option) {
  double rate = 0;
  auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), rate);
  if (problem != std::errc{} || end != text.data() + text.size() || !is_stable(rate))
    throw app::input_error{option, fmt::format("{} is not a number above 0 and at most {}",
                                               app::shown(text), highest_rate)};
  return rate;
}

void add_field_options(app::command_line& line, settings& chosen) {
  line.add_value({"--size", "WxH", "The grid (default: 512x512)"},
                 [&](word text, word name) { chosen.size = read_size(text, name); });
  line.add_value(
      {"--steps", "COUNT", "The step to stop at (default: 500)"},
      [&](word text, word name) { chosen.steps = app::read_whole(text, name, 0, largest_count); });
  line.add_value({"--rate", "NUMBER", "Diffusivity * dt / dx^2, up to 0.25 (default: 0.2)"},
                 [&](word text, word name) { chosen.rate = read_rate(text, name); });
  line.add_value({"--pattern", "NAME", "Start from discs or sine (default: discs)"},
                 [&](word text, word name) {
                   bool is_sine = app::read_choice(text, name, {"discs", "sine"}) == 1;
                   chosen.shown = is_sine ? pattern::sine : pattern::discs;
                 });
  line.add_path("--image", "Start from a PNG's brightness", chosen.image_path);
  line.excludes("--image", "--pattern");
  line.add_path("--output", "Write the last field as a colour PNG", chosen.output_path);
}

void add_checkpoint_options(app::command_line& line, settings& chosen) {
  line.add_checkpoint_options(chosen.checkpoints);
  line.add_value({"--checkpoint-every", "STEPS", "How often to save (default: 1000)"},
                 [&](word text, word name) {
                   chosen.checkpoint_every = app::read_whole(text, name, 1, largest_count);
                 });
  line.needs("--checkpoint-every", "--checkpoint");
}

void add_rank_options(app::command_line& line, settings& chosen) {
  line.add_value({"--device", "CHOICE", "cpu, auto, cuda or cuda:LIST (default: cpu)"},
                 [&](word text, word name) {
                   chosen.job.options.device = app::read_parsed<actors::device_choice>(text, name);
                 });
  line.add_value(
      {"--halo", "STEPS", "The steps for each exchange of halos (default: by the grid)"},
      [&](word text, word name) { chosen.depth = app::read_whole(text, name, 1, deepest_halo); });
  line.add_value(
      {"--overlap", "on|off", "Compute while halos travel (default: across hosts, on GPUs)"},
      [&](word text, word name) {
        bool is_on = app::read_choice(text, name, {"on", "off"}) == 0;
        chosen.timing = is_on ? halo_timing::meanwhile : halo_timing::before;
      });
  line.add_value(
      {"--out-of-step", "RANK", "Have this rank make a call of its own, to see the report"},
      [&](word text, word name) {
        chosen.rank_out_of_step = app::read_whole(text, name, 0, largest_count - 1);
      });
}

} // namespace

std::optional<settings> read_command_line(int argc, const char* const* argv) {
  app::command_line line{"actors-heat",
                         "Lets heat diffuse through a plate whose edges are kept cold.", examples};
  settings chosen;
  add_field_options(line, chosen);
  add_checkpoint_options(line, chosen);
  add_rank_options(line, chosen);
  line.add_job_options(chosen.job);
  return line.parse(argc, argv) ? std::optional{chosen} : std::nullopt;
}

} // namespace heat
