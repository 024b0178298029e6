// The options as text and as JSON. One table serves the variables, both directions of JSON, and the
// check of values that were set in code.

#include "actors/error.hpp"
#include "device/text.hpp"
#include "job/settings.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

namespace actors::detail {

namespace {

using option_json = nlohmann::ordered_json;

constexpr int options_version = 1;
constexpr int most_threads = 1 << 16;
constexpr int most_ranks = 1 << 20;
constexpr std::size_t smallest_stack = std::size_t{64} << 10;
constexpr std::size_t largest_stack = std::size_t{1} << 40;
constexpr int longest_history = 1 << 20;

std::string folded(std::string_view text) {
  return lower_case(trimmed(text));
}

template <class T>
struct spelling {
  std::string_view word;
  T value;
};

template <class T, std::size_t N>
std::optional<T> look_up(const std::array<spelling<T>, N>& words, std::string_view text) {
  auto found = std::ranges::find(words, folded(text), &spelling<T>::word);
  return found != words.end() ? std::optional{found->value} : std::nullopt;
}

std::optional<int> parse_count(std::string_view text) {
  std::string digits = folded(text);
  int count = 0;
  auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  // A program that keeps all its numbers as reals writes 4 as 4.0.
  std::string_view rest = digits;
  rest.remove_prefix(static_cast<std::size_t>(end - digits.data()));
  bool is_whole = rest.empty() || rest == ".0";
  return failure == std::errc{} && is_whole ? std::optional{count} : std::nullopt;
}

std::optional<std::chrono::duration<double>> parse_time(std::string_view text) {
  static constexpr auto units = std::to_array<spelling<double>>(
      {{"", 1}, {"s", 1}, {"sec", 1}, {"ms", 1e-3}, {"m", 60}, {"min", 60}, {"h", 3600}});
  std::string plain = folded(text);
  double number = 0;
  auto [end, failure] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  std::optional<double> unit = failure == std::errc{} ? look_up(units, end) : std::nullopt;
  return unit ? std::optional{seconds{number * *unit}} : std::nullopt;
}

std::optional<bool> parse_switch(std::string_view text) {
  static constexpr auto words = std::to_array<spelling<bool>>({{"1", true},
                                                               {"true", true},
                                                               {"on", true},
                                                               {"yes", true},
                                                               {"0", false},
                                                               {"false", false},
                                                               {"off", false},
                                                               {"no", false}});
  return look_up(words, text);
}

std::optional<transport_kind> parse_transport(std::string_view text) {
  static constexpr auto words = std::to_array<spelling<transport_kind>>(
      {{"shared", transport_kind::shared}, {"mailbox", transport_kind::mailbox}});
  return look_up(words, text);
}

std::optional<std::string> parse_path(std::string_view text) {
  return std::string{text};
}

std::optional<element_kind> parse_precision(std::string_view text) {
  static constexpr auto words =
      std::to_array<spelling<element_kind>>({{"f16", element_kind::f16},
                                             {"fp16", element_kind::f16},
                                             {"half", element_kind::f16},
                                             {"bf16", element_kind::bf16},
                                             {"f32", element_kind::f32},
                                             {"fp32", element_kind::f32},
                                             {"float", element_kind::f32},
                                             {"f64", element_kind::f64},
                                             {"fp64", element_kind::f64},
                                             {"double", element_kind::f64}});
  return look_up(words, text);
}

std::optional<std::size_t> parse_size(std::string_view text) {
  try {
    // A share comes out as 0, which is no size.
    return budget::parse(text).resolve(0, 0);
  } catch (const usage_error&) {
    return std::nullopt;
  }
}

/// For the types that say themselves what is wrong with a text.
template <class T>
std::optional<T> parse_own(std::string_view text) {
  return T::parse(text);
}

template <class T>
struct option_rule {
  std::optional<T> (*parse)(std::string_view);
  /// Completes "must be".
  std::string_view expected = {};
  bool (*is_valid)(const T&) = [](const T& /*any*/) { return true; };

  /// `source` names the variable or key that `text` is from.
  T read(std::string_view text, std::string_view source) const {
    std::optional<T> parsed;
    try {
      parsed = parse(text);
    } catch (const usage_error& problem) {
      throw usage_error{fmt::format("{}: {}", source, printable(problem.what()))};
    }
    if (!parsed || !is_valid(*parsed))
      throw usage_error{fmt::format("{} is {}, but must be {}", source, in_quotes(text), expected)};
    return *parsed;
  }

  void check(std::string_view name, const std::optional<T>& given) const {
    if (given && !is_valid(*given))
      throw usage_error{fmt::format("options.{} must be {}", name, expected)};
  }
};

template <int Most>
option_rule<int> count_rule() {
  static const std::string expected = fmt::format("a whole number from 1 to {}", Most);
  return {parse_count, expected, [](const int& number) { return number >= 1 && number <= Most; }};
}

/// Calls `visit(name, option, rule)` for each option.
template <class Options, class Visit>
void for_each_option(Options& all, Visit visit) {
  const option_rule<seconds> time{parse_time, "a positive time, such as 30s, 500ms or 10min",
                                  [](const seconds& length) { return length.count() > 0; }};
  const option_rule<bool> flag{parse_switch, "1 or 0"};
  const option_rule<std::string> path{parse_path, "a path"};
  const option_rule<budget> memory{parse_own<budget>};
  visit("ranks", all.ranks, count_rule<most_ranks>());
  visit("transport", all.transport,
        option_rule<transport_kind>{parse_transport, "shared or mailbox"});
  visit("timeout", all.timeout, time);
  visit("warn_after", all.warn_after, time);
  visit("history", all.history, count_rule<longest_history>());
  visit("compare_sites", all.compare_sites, flag);
  visit("keep_stacks", all.keep_stacks, flag);
  visit("signal_handlers", all.signal_handlers, flag);
  visit("check_finite", all.check_finite, flag);
  visit("summary", all.summary, flag);
  visit("report", all.report, path);
  visit("trace", all.trace, path);
  visit("device", all.device, option_rule<device_choice>{parse_own<device_choice>});
  visit("host_memory", all.host_memory, memory);
  visit("device_memory", all.device_memory, memory);
  visit("device_staging", all.device_staging, flag);
  visit("precision", all.precision,
        option_rule<element_kind>{parse_precision, "f16, bf16, f32 or f64",
                                  [](const element_kind& kind) { return is_real(kind); }});
  visit("threads", all.threads, count_rule<most_threads>());
  visit("stack_size", all.stack_size,
        option_rule<std::size_t>{parse_size, "a size from 64KiB to 1TiB, such as 512MiB",
                                 [](const std::size_t& bytes) {
                                   return bytes >= smallest_stack && bytes <= largest_stack;
                                 }});
  visit("join", all.join, flag);
  visit("lost_after", all.lost_after, time);
  visit("rank_order", all.rank_order, flag);
  visit("ucx", all.ucx, flag);
  visit("wait_for_agreement", all.wait_for_agreement, flag);
  visit("pin", all.pin, flag);
  visit("share_buffers", all.share_buffers, flag);
}

template <class T>
option_json option_as_json(const T& value) {
  if constexpr (std::is_same_v<T, seconds>)
    return std::isfinite(value.count()) ? option_json(value.count()) : option_json("inf");
  else if constexpr (std::is_same_v<T, transport_kind>)
    return value == transport_kind::shared ? "shared" : "mailbox";
  else if constexpr (std::is_same_v<T, element_kind>)
    return facts_of(value).name;
  else if constexpr (requires { value.to_string(); })
    return value.to_string();
  else
    return value;
}

/// The object in `text`, whose values are all plain and whose keys all differ.
option_json flat_object(std::string_view text) {
  std::set<std::string> keys;
  auto watch = [&](int depth, option_json::parse_event_t event, const option_json& parsed) {
    using enum option_json::parse_event_t;
    if (depth > 0 && (event == object_start || event == array_start))
      throw usage_error{"an option cannot be a JSON object or array"};
    if (event == key && !keys.insert(parsed.get<std::string>()).second)
      throw usage_error{
          fmt::format("the option {} is given twice", in_quotes(parsed.get<std::string>()))};
    return true;
  };
  option_json object;
  try {
    object = option_json::parse(text, watch, true, true);
  } catch (const option_json::exception& problem) {
    std::string_view cause = problem.what();
    throw usage_error{"the options are not JSON: " + printable(cause.substr(cause.find(' ') + 1))};
  }
  if (!object.is_object())
    throw usage_error{"the options must be a JSON object"};
  return object;
}

} // namespace

options with_variables(options given) {
  for_each_option(given, [](std::string_view name, auto& option, const auto& rule) {
    rule.check(name, option);
    std::string variable = "ACTORS_";
    for (char letter : name)
      variable += letter == '_' ? letter : static_cast<char>(letter - 'a' + 'A');
    const char* text = option ? nullptr : std::getenv(variable.c_str());
    if (text != nullptr && *text != '\0')
      option = rule.read(text, variable);
  });
  return given;
}

} // namespace actors::detail

std::string actors::options_to_json(const options& given) {
  using namespace detail;
  option_json object;
  object["version"] = options_version;
  for_each_option(given, [&](const char* name, const auto& option, const auto& rule) {
    rule.check(name, option);
    if (option)
      object[name] = option_as_json(*option);
  });
  try {
    return object.dump(2);
  } catch (const option_json::type_error&) {
    throw usage_error{"a path or a GPU's name in the options is not UTF-8, as JSON must be"};
  }
}

actors::options actors::options_from_json(std::string_view json) {
  using namespace detail;
  option_json object = flat_object(json);
  if (option_json version = object.value("version", option_json(options_version));
      parse_count(version.is_string() ? version.get<std::string>() : version.dump()) !=
      options_version)
    throw usage_error{fmt::format("the options have version {}, and this library reads version {}",
                                  printable(version.dump()), options_version)};
  object.erase("version");

  options read;
  std::string known;
  for_each_option(read, [&]<class T>(const char* name, std::optional<T>& option, const auto& rule) {
    known += fmt::format("{}{}", known.empty() ? "" : ", ", name);
    option_json value = object.value(name, option_json{});
    object.erase(name);
    std::string source = fmt::format("the option \"{}\"", name);
    if (value.is_string())
      option = rule.read(value.get<std::string>(), source);
    else if (!value.is_null() && std::is_same_v<T, std::string>)
      throw usage_error{fmt::format("{} is {}, but must be a path", source, value.dump())};
    else if (!value.is_null())
      option = rule.read(value.dump(), source);
  });
  if (!object.empty())
    throw usage_error{fmt::format("there is no option {}; the options are {}",
                                  in_quotes(object.begin().key()), known)};
  return read;
}
