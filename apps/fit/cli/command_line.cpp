#include "cli/command_line.hpp"

#include "common/command_line.hpp"
#include "common/input_error.hpp"
#include "common/text.hpp"

namespace fit {

namespace {

constexpr const char* examples = R"(Examples:
  actors-fit events.csv --column M --range 60:120 --signal breit-wigner --plot fit.svg
  actors-fit run*.csv --column mass --weight w --range 2.8:3.4 --signal gaussian --json)";

value_range read_range(std::string_view text, std::string_view option) {
  std::size_t colon = text.find(':');
  std::optional<double> low;
  std::optional<double> high;
  if (colon != std::string_view::npos && text.find(',') == std::string_view::npos) {
    low = number_in(trimmed(text.substr(0, colon)), decimal_mark::point);
    high = number_in(trimmed(text.substr(colon + 1)), decimal_mark::point);
  }
  if (!low || !high)
    throw app::input_error{option,
                           app::shown(text) + " is not LOW:HIGH, such as 60:120 or 2.8:3.4"};
  if (*low >= *high)
    throw app::input_error{option, "the low end must be below the high end"};
  if (*high - *low < 1e-100 || *high - *low > 1e100)
    throw app::input_error{option, "its length must be from 1e-100 to 1e100"};
  return {*low, *high};
}

std::string read_name(std::string_view text, std::string_view option) {
  if (trimmed(text).empty())
    throw app::input_error{option, "the name is empty"};
  return std::string{trimmed(text)};
}

void add_input_options(app::command_line& line, event_source& source) {
  line.add_texts({"EVENTS", "FILE", "CSV files with a header and a row for each event"},
                 source.paths);
  line.require("EVENTS");
  line.add_value({"--column", "NAME", "The column to fit"},
                 [&](const std::string& text, const std::string& name) {
                   source.columns.value_column = read_name(text, name);
                 });
  line.require("--column");
  line.add_value({"--weight", "NAME", "A column of weights"},
                 [&](const std::string& text, const std::string& name) {
                   source.columns.weight_column = read_name(text, name);
                 });
  line.add_value({"--decimal", "MARK", "point or comma (default: found from each file)"},
                 [&](const std::string& text, const std::string& name) {
                   source.columns.decimal = app::read_choice(text, name, {"point", "comma"}) == 0
                                                ? decimal_mark::point
                                                : decimal_mark::comma;
                 });
  line.add_value(
      {"--partition", "KIND", "ranges, rows or files (default: files if enough, or rows)"},
      [&](const std::string& text, const std::string& name) {
        source.partition =
            static_cast<partition_kind>(app::read_choice(text, name, {"ranges", "rows", "files"}));
      });
}

void add_model_options(app::command_line& line, settings& chosen) {
  line.add_value({"--range", "LOW:HIGH", "Fit the events in this range"},
                 [&](const std::string& text, const std::string& name) {
                   chosen.range = read_range(text, name);
                 });
  line.require("--range");
  line.add_value({"--signal", "SHAPE", "breit-wigner (the default) or gaussian"},
                 [&](const std::string& text, const std::string& name) {
                   chosen.shape = static_cast<signal_shape>(
                       app::read_choice(text, name, {"breit-wigner", "gaussian"}));
                 });
  line.add_value({"--precision", "TYPE", "f32 or f64 (the default)"},
                 [&](const std::string& text, const std::string& name) {
                   chosen.job.options.precision = app::read_choice(text, name, {"f32", "f64"}) == 0
                                                      ? actors::element_kind::f32
                                                      : actors::element_kind::f64;
                 });
}

void add_picture_options(app::command_line& line, settings& chosen) {
  line.add_value({"--bins", "COUNT", "Bins of the histogram that is drawn (default: 60)"},
                 [&](const std::string& text, const std::string& name) {
                   chosen.bins = app::read_whole(text, name, 10, 1000);
                 });
  line.add_plot_option("Also draw the fit into this file", chosen.plot_path);
}

} // namespace

std::optional<settings> read_command_line(int argc, const char* const* argv) {
  app::command_line line{"actors-fit",
                         "Fits a peak over an exponential background to events, by unbinned "
                         "maximum likelihood.",
                         examples};
  settings chosen;
  add_input_options(line, chosen.source);
  add_model_options(line, chosen);
  add_picture_options(line, chosen);
  line.add_job_options(chosen.job);
  if (!line.parse(argc, argv))
    return std::nullopt;
  return chosen;
}

} // namespace fit
