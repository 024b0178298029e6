#include "cli/report.hpp"

#include <nlohmann/json.hpp>

namespace pauli {

std::string as_json(const report& done) {
  nlohmann::ordered_json json;
  json["expectation"] = done.result.expectation;
  json["terms"] = done.result.terms;
  json["peak_terms"] = done.result.peak_terms;
  json["dropped_weight"] = done.result.dropped.squares;
  json["error_bound"] = done.result.dropped.magnitudes;
  json["qubits"] = done.qubits;
  json["gates"] = done.gates;
  json["ranks"] = done.ranks;
  json["device"] = done.device;
  json["remote_gates"] = done.result.remote_gates;
  json["bytes_moved"] = done.result.bytes_moved;
  json["imbalance"] = done.result.imbalance;
  json["peak_memory"] = done.peak_memory;
  json["seconds"] = done.seconds;
  if (done.published) {
    nlohmann::ordered_json& published = json["published"];
    published["expectation"] = done.published->expectation;
    if (done.published->terms)
      published["terms"] = *done.published->terms;
    if (done.published->peak_terms)
      published["peak_terms"] = *done.published->peak_terms;
    published["source"] = done.published->source;
  }
  return json.dump() + '\n';
}

} // namespace pauli
