// The saved report, both ways. docs/verdicts.md describes the format.

#include "actors/report.hpp"
#include "protocol/report.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <sstream>

namespace actors::detail {

namespace {

using json = nlohmann::ordered_json;

constexpr std::string_view format_name = "actors-report";
constexpr int format_version = 1;
constexpr int deepest_nesting = 32;

json json_of(const call_stack& frames) {
  json all = json::array();
  for (const stack_frame& each : frames) {
    json out = json::object();
    if (!each.function.empty())
      out["function"] = each.function;
    out[each.line != 0 ? "file" : "module"] = each.file;
    if (each.line != 0)
      out["line"] = each.line;
    if (each.offset != 0)
      out["offset"] = each.offset;
    all.push_back(std::move(out));
  }
  return all;
}

json json_of(const stack_group& group) {
  return {{"ranks", group.ranks}, {"running", group.is_running}, {"frames", json_of(group.frames)}};
}

json json_of(const call_record& call) {
  json out{{"operation", operation_of(call)}};
  if (call.announced)
    out["announced"] = true;
  if (!call.type.empty())
    out["type"] = call.type;
  if (!call.type.empty() && has_count(call.shape) && !is_inbox_call(call.what))
    out["count"] = call.count;
  if (call.is_encoded)
    out["structured"] = true;
  if (call.on_device)
    out["memory"] = "device";
  if (!call.op.empty())
    out["operator"] = call.op;
  if (is_rooted(call.what))
    out["root"] = call.peer;
  if (has_peer(call.what))
    out.update({{"peer", call.peer}, {"tag", call.tag}});
  if (!call.shown.empty())
    out["value"] = call.shown;
  out.update({{"label", call.label}, {"file", call.file}, {"line", call.line}});
  if (!call.stack.empty())
    out["stack"] = json_of(call.stack);
  return out;
}

json json_of(const party& one) {
  static constexpr auto states =
      std::to_array<std::string_view>({"calling", "waiting_elsewhere", "returned",
                                       "dropped_communicator", "failed", "absent", "lost"});
  json out{{"ranks", one.ranks}, {"state", states.at(static_cast<std::size_t>(one.where))}};
  if (one.call)
    out["call"] = json_of(*one.call);
  if (one.is_inside)
    out["inside"] = true;
  if (!one.detail.empty())
    out[one.where == stance::waiting_elsewhere ? "communicator" : "message"] = one.detail;
  return out;
}

json json_of(const cycle_step& step) {
  return {{"rank", step.rank}, {"communicator", step.communicator}, {"call", json_of(step.call)}};
}

json json_of(const past_call& each) {
  return {{"communicator", each.communicator_name},
          {"communicator_id", fmt::format("{:016x}", each.communicator)},
          {"sequence", each.sequence},
          {"call", json_of(each.call)}};
}

json json_of(const dispute& where);
json json_of(const rank_history& history);

template <class T>
json array_of(const std::vector<T>& all) {
  json out = json::array();
  for (const T& each : all)
    out.push_back(json_of(each));
  return out;
}

json json_of(const dispute& where) {
  json out{{"communicator", where.communicator},
           {"sequence", where.sequence},
           {"positions", array_of(where.parties)},
           {"differences", where.differences},
           {"notes", where.notes}};
  if (!where.request.empty())
    out["request"] = where.request;
  return out;
}

json json_of(const rank_history& history) {
  return {{"rank", history.rank}, {"calls", array_of(history.calls)}};
}

call_stack read_stack(const json& in) {
  call_stack frames;
  for (const json& each : in.get_ref<const json::array_t&>())
    frames.push_back({each.value("function", ""), each.value("file", each.value("module", "")),
                      each.value("line", std::uint32_t{0}),
                      each.value("offset", std::uint64_t{0})});
  return frames;
}

call_record read_call(const json& in) {
  call_record call{.type = printable(in.value("type", "")),
                   .op = printable(in.value("operator", "")),
                   .count = in.value("count", std::uint64_t{0}),
                   .peer = in.value("root", in.value("peer", 0)),
                   .tag = in.value("tag", 0),
                   .label = in.at("label"),
                   .file = in.at("file"),
                   .line = in.at("line"),
                   .shown = printable(in.value("value", "")),
                   .on_device = in.value("memory", "") == "device",
                   .is_encoded = in.value("structured", false),
                   .stack = read_stack(in.value("stack", json::array()))};
  std::string name = in.at("operation");
  if (in.value("announced", false)) {
    call.announced = {.operation = name};
    return call;
  }
  for (int what = 0; what <= static_cast<int>(operation::inbox_send); ++what) {
    for (extent shape : {extent::fixed, extent::per_rank, extent::any, extent::at_most}) {
      call.what = static_cast<operation>(what);
      call.shape = shape;
      if (!name.empty() && call_name(call.what, shape) == name)
        return call;
    }
  }
  throw error{"the report has the unknown operation " + in_quotes(name)};
}

std::vector<rank_history> read_histories(const json& in) {
  std::vector<rank_history> histories;
  for (const json& history : in.get_ref<const json::array_t&>()) {
    auto rank = history.at("rank").get<int>();
    if (rank < 0 || (!histories.empty() && rank <= histories.back().rank))
      throw error{fmt::format("the report's history of rank {} is out of order", rank)};
    histories.push_back({rank, {}});
    for (const json& each : history.at("calls").get_ref<const json::array_t&>())
      histories.back().calls.push_back({hash_text(each.at("communicator_id").get<std::string>()),
                                        each.at("communicator"), each.at("sequence"),
                                        read_call(each.at("call"))});
  }
  return histories;
}

json read_report(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw error{"the report is in UTF-16; save it as UTF-8"};
  json report = json::parse(text, [](int depth, json::parse_event_t /*event*/, json& /*parsed*/) {
    if (depth > deepest_nesting)
      throw error{fmt::format("not a report: it nests more than {} deep", deepest_nesting)};
    return true;
  });
  if (!report.is_object() || report.value("format", json{}) != format_name)
    throw error{fmt::format(R"(not a report: it lacks "format": "{}")", format_name)};
  if (const json& version = report.at("version"); version != format_version)
    throw error{fmt::format("the report has version {}, and this release reads version {}",
                            version.dump(), format_version)};
  return report;
}

} // namespace

std::string report_json(const verdict& outcome) {
  json report{{"format", format_name},
              {"version", format_version},
              {"kind", to_string(outcome.kind)},
              {"suspects", outcome.suspects},
              {"absent", outcome.absent},
              {"decided", outcome.is_decided},
              {"text", report_text(outcome)},
              {"disputes", array_of(outcome.disputes)},
              {"cycle", array_of(outcome.cycle)},
              {"stacks", array_of(outcome.stacks)},
              {"histories", array_of(outcome.histories)}};
  return report.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
}

} // namespace actors::detail

std::string actors::explain(std::string_view json, std::size_t calls) {
  try {
    auto report = detail::read_report(json);
    std::string text;
    std::istringstream lines{report.at("text").get<std::string>()};
    for (std::string line; std::getline(lines, line);)
      text += detail::printable(line) + "\n";
    return text + "\n" +
           detail::history_table(detail::read_histories(report.at("histories")), calls);
  } catch (const nlohmann::json::exception& failure) {
    // The parser's message starts with its own error code, in brackets.
    std::string_view message = failure.what();
    throw error{"the report is damaged: " +
                detail::printable(message.substr(message.find(' ') + 1))};
  }
}
