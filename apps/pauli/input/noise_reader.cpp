#include "input/noise_reader.hpp"

#include "circuit/channels.hpp"
#include "circuit/standard_gates.hpp"
#include "input/input_error.hpp"
#include "input/limits.hpp"
#include "input/quantity.hpp"
#include "input/text_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace pauli {

namespace {

using json = nlohmann::json;

constexpr int format_version = 1;

/// Which gates a circuit has.
class gate_census {
public:
  explicit gate_census(const circuit& step) : qubits_{step.qubits} {
    for (const gate& each : step.gates) {
      std::span<const qubit_index> qubits = qubits_of(each);
      for (std::string_view name : {name_of(each), std::string_view{}}) {
        widest_[{name, {qubits.begin(), qubits.end()}}] = qubits.size();
        std::size_t& most = widest_[{name, {}}];
        most = std::max(most, qubits.size());
      }
    }
  }

  int qubits() const { return qubits_; }

  /// The most operands of the gates that meet these conditions of a rule; 0 if there is none.
  std::size_t widest(std::string_view name, const std::vector<qubit_index>& operands) const {
    auto found = widest_.find({name, operands});
    return found == widest_.end() ? 0 : found->second;
  }

private:
  int qubits_;
  std::map<std::pair<std::string_view, std::vector<qubit_index>>, std::size_t> widest_;
};

/// Turns one entry of a noise file into rules.
class entry_reader {
public:
  entry_reader(std::string place, const gate_census& gates)
      : place_{std::move(place)}, gates_{gates} {}

  std::vector<noise_rule> read(const json& entry) {
    require(entry.is_object(), R"(expected an object such as {"depolarizing": 0.01})");
    std::vector<std::string> kinds;
    for (const auto& [key, value] : entry.items()) {
      if (key == "after")
        rule_.gate = gate_name(value);
      else if (key == "operands")
        rule_.operands = qubit_list(value, key);
      else if (key == "qubits")
        rule_.qubits = qubit_list(value, key);
      else
        kinds.push_back(key);
    }
    for (const std::string& kind : kinds)
      require(std::ranges::count(channel_kinds, kind) != 0,
              fmt::format("{} is neither a channel ({}) nor one of after, operands and qubits",
                          shown(kind), channel_list));
    require(kinds.size() == 1, fmt::format("expected exactly one channel: {}", channel_list));
    std::vector<noise_rule> rules = with_channel(kinds.front(), entry[kinds.front()]);
    for (const noise_rule& each : rules)
      check(each);
    return rules;
  }

private:
  static constexpr auto channel_kinds = std::to_array<std::string_view>(
      {"depolarizing", "joint-depolarizing", "amplitude-damping", "pauli", "lindblad"});
  static constexpr std::string_view channel_list =
      "depolarizing, joint-depolarizing, amplitude-damping, pauli or lindblad";

  void require(bool holds, std::string_view cause) const {
    if (!holds)
      throw input_error{place_, cause};
  }

  std::string gate_name(const json& value) const {
    require(value.is_string(), "'after' must be the name of a gate, or \"step\"");
    const auto& name = value.get_ref<const std::string&>();
    require(name == whole_step || find_standard_gate(name) != nullptr ||
                gates_.widest(name, {}) != 0,
            shown(name) + " is not a standard gate; a gate that the circuit defines counts as the "
                          "standard gates of its body");
    return name;
  }

  std::vector<qubit_index> qubit_list(const json& value, std::string_view name) const {
    std::string cause = fmt::format(
        "'{}' must be a list of different qubits, as integers from 0 to {}", name, max_qubits - 1);
    require(value.is_array() && !value.empty(), cause);
    std::vector<qubit_index> qubits;
    for (const json& each : value) {
      require(each.is_number_unsigned() && each.get<std::uint64_t>() < max_qubits &&
                  std::ranges::count(qubits, each.get<qubit_index>()) == 0,
              cause);
      qubits.push_back(each.get<qubit_index>());
    }
    return qubits;
  }

  double probability(const json& value) const {
    require(value.is_number() && value.get<double>() >= 0 && value.get<double>() <= 1,
            "a probability must be a number from 0 to 1");
    return value.get<double>();
  }

  /// Letter k acts on `qubits[k]`, or without those on qubit k.
  std::vector<factor> product(std::string_view letters,
                              std::span<const qubit_index> qubits = {}) const {
    require(!letters.empty() && letters.find_first_not_of("IXYZ") == std::string_view::npos,
            shown(letters) + " is not a string of I, X, Y and Z");
    std::vector<factor> factors;
    for (std::size_t index = 0; index < letters.size(); ++index)
      if (letters[index] != 'I')
        factors.push_back({qubits.empty() ? static_cast<qubit_index>(index) : qubits[index],
                           axis_named(letters[index])});
    std::ranges::sort(factors);
    return factors;
  }

  std::vector<noise_rule> with_channel(std::string_view kind, const json& value) {
    if (kind == "joint-depolarizing")
      return joint_depolarizing(probability(value));
    if (kind == "depolarizing")
      rule_.channels = {depolarizing_channel(1, probability(value))};
    else if (kind == "amplitude-damping")
      rule_.channels = {amplitude_damping{0, probability(value)}};
    else if (kind == "pauli")
      read_pauli(value);
    else
      read_lindblad(value);
    return {rule_};
  }

  std::size_t widest_gate_met() const { return gates_.widest(rule_.gate, rule_.operands); }

  std::vector<noise_rule> joint_depolarizing(double chance) {
    require(widest_gate_met() <= max_channel_qubits,
            fmt::format("joint-depolarizing cannot follow a gate on more than {} qubits",
                        max_channel_qubits));
    rule_.place = channel_place::operands;
    std::vector<noise_rule> rules;
    for (std::size_t count = 1; count <= max_channel_qubits; ++count) {
      noise_rule& added = rules.emplace_back(rule_);
      added.operand_count = count;
      added.channels = {depolarizing_channel(count, chance)};
    }
    return rules;
  }

  void read_pauli(const json& value) {
    require(value.is_object() && !value.empty(),
            R"('pauli' must give probabilities, such as {"X": 0.01, "Z": 0.02})");
    std::size_t width = value.begin().key().size();
    std::vector<pauli_error> errors;
    double total = 0;
    for (const auto& [letters, chance] : value.items()) {
      require(letters.size() == width && width <= max_channel_qubits,
              fmt::format("the strings of 'pauli' must have one length, of at most {}",
                          max_channel_qubits));
      errors.push_back({probability(chance), product(letters)});
      total += errors.back().coefficient;
    }
    require(total <= 1 + 1e-12, "the probabilities add up to more than 1");
    if (width > 1) {
      const gate_kind* kind = find_standard_gate(rule_.gate);
      require((kind == nullptr || static_cast<std::size_t>(kind->qubits) == width) &&
                  (rule_.operands.empty() || rule_.operands.size() == width),
              "the strings of 'pauli' must have one letter, or one for each operand");
      rule_.place = channel_place::operands;
      rule_.operand_count = width;
    }
    rule_.channels = {exclusive_errors(width, errors)};
  }

  void read_lindblad(const json& value) {
    constexpr std::string_view form =
        R"('lindblad' must be a list of generators such as ["XZ", [4, 5], 0.001])";
    require(value.is_array(), form);
    bool is_met = rule_.gate == whole_step || widest_gate_met() != 0;
    std::vector<pauli_error> generators;
    for (const json& each : value) {
      require(each.is_array() && each.size() == 3 && each[0].is_string() && each[2].is_number(),
              form);
      const auto& letters = each[0].get_ref<const std::string&>();
      std::vector<qubit_index> qubits = qubit_list(each[1], "a generator's qubits");
      require(letters.size() == qubits.size(), shown(letters) + " needs one qubit for each letter");
      require(!is_met || std::ranges::max(qubits) < gates_.qubits(),
              fmt::format("a generator is on qubit {}, but the circuit has {}",
                          std::ranges::max(qubits), app::counted(gates_.qubits(), "qubit")));
      require(each[2].get<double>() >= 0, "a rate cannot be negative");
      generators.push_back({each[2].get<double>(), product(letters, qubits)});
    }
    rule_.place = channel_place::circuit;
    rule_.channels = lindblad_channels(generators);
  }

  void check(const noise_rule& rule) const {
    require(rule.qubits.empty() || rule.place == channel_place::each_qubit,
            "'qubits' is for a channel on one qubit; choose gates with 'operands'");
    require(rule.gate != whole_step ||
                (rule.operands.empty() && rule.place != channel_place::operands),
            "a step has no operands; use a channel on one qubit, or 'lindblad'");
    const gate_kind* kind = find_standard_gate(rule.gate);
    if (kind != nullptr && !rule.operands.empty())
      require(kind->qubits == std::ssize(rule.operands),
              fmt::format("{} has {}", rule.gate, app::counted(kind->qubits, "operand")));
  }

  std::string place_;
  const gate_census& gates_;
  noise_rule rule_;
};

/// Refuses what is not JSON, and an object with a key twice, of which the parser would keep one.
class syntax_check final : public nlohmann::json_sax<json> {
public:
  explicit syntax_check(std::string_view source) : source_{source} {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(std::size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }

  bool start_object(std::size_t /*size*/) override {
    constexpr std::size_t deepest = 8;
    if (keys_.size() == deepest)
      throw input_error{source_, "its lists and objects are nested too deeply"};
    keys_.emplace_back();
    return true;
  }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second)
      throw input_error{source_, "an object has " + shown(name) + " twice"};
    return true;
  }

  bool end_object() override {
    keys_.pop_back();
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(']') + 2);
    throw input_error{source_, cause.substr(0, cause.find("; last read")).substr(0, 200)};
  }

private:
  std::string_view source_;
  std::vector<std::set<std::string>> keys_;
};

json parse_json(std::string_view text, std::string_view source) {
  syntax_check check{source};
  json::sax_parse(text, &check, json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  return json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

/// The entry of a noise file that `KIND=VALUE` is short for.
json entry_for(std::string_view argument) {
  std::size_t equals = argument.find('=');
  std::string kind{argument.substr(0, equals)};
  if (equals == std::string_view::npos || (kind != "depolarizing" && kind != "joint-depolarizing" &&
                                           kind != "amplitude-damping" && kind != "pauli"))
    throw input_error{"--noise", "expected depolarizing=P, joint-depolarizing=P, "
                                 "amplitude-damping=P, pauli=PX,PY,PZ or @FILE, but found " +
                                     shown(argument)};
  std::string_view rest = argument.substr(equals + 1);
  if (kind != "pauli")
    return {{kind, read_real(rest, "--noise")}};
  if (std::ranges::count(rest, ',') != 2)
    throw input_error{"--noise", "pauli needs the three probabilities of X, Y and Z"};
  json chances;
  for (const char* letter : {"X", "Y", "Z"}) {
    chances[letter] = read_real(rest.substr(0, rest.find(',')), "--noise");
    rest.remove_prefix(rest.find(',') + 1);
  }
  return {{kind, chances}};
}

bool does_any_apply(std::span<const noise_rule> rules, const circuit& step) {
  noise_model model;
  for (const noise_rule& each : rules)
    model.add(each);
  return !model.after_step(step.qubits).empty() ||
         std::ranges::any_of(step.gates,
                             [&](const gate& each) { return !model.after(each).empty(); });
}

/// Refuses a file whose noise would go missing because the circuit has another name for its gate.
void check_gate_names(std::span<const noise_rule> rules, const gate_census& gates,
                      std::string_view source) {
  std::set<std::string_view> named;
  for (const noise_rule& each : rules)
    named.insert(each.gate);
  for (std::string_view name : named)
    for (std::string_view other : names_of_gate(name))
      if (!named.contains(other) && gates.widest(other, {}) != 0)
        throw input_error{source, fmt::format("it has noise after {0}, but the circuit writes that "
                                              "gate as {1}; add an entry for {1}, or rename it",
                                              shown(name), shown(other))};
}

} // namespace

std::vector<noise_rule> read_noise_file(std::string_view text, std::string_view source,
                                        const circuit& step) {
  json file = parse_json(text, source);
  if (!file.is_object() || !file.contains("version"))
    throw input_error{source, R"(expected {"version": 1, "noise": [...]})"};
  if (file["version"] != format_version)
    throw input_error{source,
                      fmt::format("this program reads only version {} of noise files, but found {}",
                                  format_version, shown(file["version"].dump()))};
  if (file.size() != 2 || !file["noise"].is_array())
    throw input_error{source, "beside 'version' it must have only the list 'noise'"};

  std::vector<noise_rule> rules;
  gate_census gates{step};
  std::size_t number = 0;
  for (const json& entry : file["noise"])
    std::ranges::move(
        entry_reader{fmt::format("{}: entry {}", source, ++number), gates}.read(entry),
        std::back_inserter(rules));
  check_gate_names(rules, gates, source);
  if (!rules.empty() && !step.gates.empty() && !does_any_apply(rules, step))
    throw input_error{source, "none of its entries applies to any gate of the circuit"};
  return rules;
}

noise_model read_noise(std::span<const std::string> arguments, const circuit& step) {
  noise_model model;
  for (const std::string& argument : arguments) {
    std::vector<noise_rule> rules;
    if (argument.starts_with('@')) {
      option_text given = read_option_text(argument, "--noise", limits::file_bytes);
      rules = read_noise_file(given.text, given.source, step);
    } else {
      rules = entry_reader{"--noise", gate_census{step}}.read(entry_for(argument));
    }
    for (noise_rule& each : rules)
      model.add(std::move(each));
  }
  return model;
}

} // namespace pauli
