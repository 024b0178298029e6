#include "cli/report.hpp"

#include <nlohmann/json.hpp>

namespace pauli {

namespace {

using json_object = nlohmann::ordered_json;

json_object json_of(const published_result& published) {
  json_object json;
  json["expectation"] = published.expectation;
  if (published.terms)
    json["terms"] = *published.terms;
  if (published.peak_terms)
    json["peak_terms"] = *published.peak_terms;
  json["source"] = published.source;
  return json;
}

json_object json_of_run(const report& done, std::size_t run) {
  json_object json;
  const outcome& result = done.result(run);
  if (done.is_finished(run)) {
    json["expectation"] = result.expectation;
    json["terms"] = result.terms;
    json["peak_terms"] = result.peak_terms;
    json["term_gates"] = result.term_gates;
    json["dropped_weight"] = result.dropped.squares;
    json["error_bound"] = result.dropped.magnitudes;
    json["ranks"] = done.reached.runs[run].ranks;
    json["remote_gates"] = result.remote_gates;
    json["bytes_moved"] = result.bytes_moved;
    json["imbalance"] = result.imbalance;
    json["seconds"] = done.reached.runs[run].seconds;
    if (done.asked.setup.has_series)
      json["series"] = result.series;
    if (std::optional<std::string> warning = done.warning(run))
      json["warning"] = *warning;
    if (std::optional<published_result> published = done.published(run))
      json["published"] = json_of(*published);
  } else {
    json["unfinished"] = true;
  }
  json["cutoff"] = done.asked.rules_of(run).cutoff;
  return json;
}

/// The run with the smallest cutoff, and the ladder if there is one.
json_object json_of_observable(const report& done, std::size_t index) {
  const problem& asked = done.asked;
  json_object json = json_of_run(done, asked.run_of(asked.rungs() - 1, index));
  json["observable"] = asked.observables[index].name;
  for (std::size_t rung_index = 0; rung_index < asked.ladder.size(); ++rung_index)
    json["ladder"].push_back(json_of_run(done, asked.run_of(rung_index, index)));
  return json;
}

} // namespace

std::string as_json(const report& done) {
  const problem& asked = done.asked;
  json_object json = json_of_observable(done, 0);
  json["qubits"] = asked.setup.step.qubits;
  json["gates"] = asked.setup.gates();
  json["ranks"] = done.ranks;
  json["device"] = done.device;
  if (done.peak_memory)
    json["peak_memory"] = *done.peak_memory;
  json["seconds"] = done.reached.seconds;
  if (done.finished_runs().size() < asked.runs())
    json["unfinished"] = true;
  if (asked.observables.size() > 1)
    for (std::size_t index = 0; index < asked.observables.size(); ++index)
      json["results"].push_back(json_of_observable(done, index));
  return json.dump(-1, ' ', false, json_object::error_handler_t::replace) + '\n';
}

} // namespace pauli
