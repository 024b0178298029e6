#include "runtime/settings.hpp"

#include "actors/error.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <mutex>
#include <thread>

#include <sched.h>

namespace actors::detail {

namespace {

constexpr int most_ranks = 1 << 20;
constexpr int longest_history = 1 << 20;

std::string folded(std::string_view text) {
  std::string plain;
  std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string_view::npos)
    for (char letter : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first))
      plain += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return plain;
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
  return failure == std::errc{} && *end == '\0' ? std::optional{count} : std::nullopt;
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

/// The option `name` as given, or else its variable, or else `fallback`.
template <class T, class IsValid = bool (*)(const T&)>
T choose(
    std::string_view name, const std::optional<T>& given, T fallback,
    std::optional<T> (*parse)(std::string_view), std::string_view expected,
    IsValid is_valid = [](const T& /*any*/) { return true; }) {
  if (given && !is_valid(*given))
    throw usage_error{fmt::format("options.{} must be {}", name, expected)};
  if (given)
    return *given;
  std::string variable = "ACTORS_";
  for (char letter : name)
    variable += letter == '_' ? letter : static_cast<char>(letter - 'a' + 'A');
  const char* text = std::getenv(variable.c_str());
  if (text == nullptr || *text == '\0')
    return fallback;
  std::optional<T> parsed = parse(text);
  if (!parsed || !is_valid(*parsed))
    throw usage_error{fmt::format("{} is {}, but must be {}", variable, in_quotes(text), expected)};
  return *parsed;
}

int usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

log_sink guarded(log_sink sink) {
  return [sink = std::move(sink),
          mutex = std::make_shared<std::mutex>()](log_level level, std::string_view message) {
    std::scoped_lock lock{*mutex};
    try {
      if (sink) {
        sink(level, message);
        return;
      }
    } catch (...) { // NOLINT(bugprone-empty-catch): the message then goes to standard error
    }
    std::fprintf(stderr, "actors: %s%.*s\n", level == log_level::warning ? "warning: " : "",
                 static_cast<int>(message.size()), message.data());
  };
}

} // namespace

settings resolve(const options& given) {
  auto count = [](std::string_view name, std::optional<int> value, int fallback, int most) {
    return choose(name, value, fallback, parse_count,
                  fmt::format("a whole number from 1 to {}", most),
                  [most](int number) { return number >= 1 && number <= most; });
  };
  auto time = [](std::string_view name, std::optional<seconds> value, seconds fallback) {
    return choose(name, value, fallback, parse_time, "a positive time, such as 30s, 500ms or 10min",
                  [](seconds length) { return length.count() > 0; });
  };
  auto flag = [](std::string_view name, std::optional<bool> value) {
    return choose(name, value, false, parse_switch, "1 or 0");
  };

  settings all;
  all.cores = usable_cores();
  all.ranks = count("ranks", given.ranks, all.cores, most_ranks);
  all.transport =
      choose("transport", given.transport, all.transport, parse_transport, "shared or mailbox");
  all.timeout = time("timeout", given.timeout, all.timeout);
  all.warn_after = time("warn_after", given.warn_after, all.warn_after);
  all.history =
      count("history", given.history, all.ranks > 1024 ? 32 : all.history, longest_history);
  all.compare_sites = flag("compare_sites", given.compare_sites);
  all.check_finite = flag("check_finite", given.check_finite);
  all.summary = flag("summary", given.summary);
  all.report = choose("report", given.report, {}, parse_path, "a path");
  all.trace = choose("trace", given.trace, {}, parse_path, "a path");
  all.log = guarded(given.log);
  return all;
}

} // namespace actors::detail
