#include "cli/report.hpp"

#include <nlohmann/json.hpp>

namespace fit {

std::string as_json(const report& done) {
  using json = nlohmann::ordered_json;
  json out;
  out["events"] = done.events;
  out["nll"] = done.nll();
  for (const parameter& each : done.parameters()) {
    std::string name{each.name};
    out["parameters"][name] = each.value;
    out["uncertainties"][name] = each.uncertainty ? json(*each.uncertainty) : json{};
  }
  out["outside_range"] = done.outside;
  out["sum_of_weights"] = done.data.total_weight();
  out["signal"] = done.signal_name();
  out["precision"] = done.precision_name();
  out["ranks"] = done.ranks;
  out["partition"] = name_of(done.partition);
  json& memory = out["memory"];
  memory["streamed"] = done.memory.chunks > 0;
  memory["chunks"] = done.memory.chunks;
  memory["share"] = done.memory.share;
  memory["limit"] = done.memory.limit;
  memory["peak"] = done.memory.peak;
  out["evaluations"] = done.found.evaluations;
  out["seconds"] = done.seconds;
  return out.dump() + '\n';
}

} // namespace fit
