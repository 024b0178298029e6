#include "apps/common/mutation.hpp"

#include "apps/common/checks.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

namespace app_checks {

namespace {

void damage(std::string& text, const words& samples, const words& tokens, std::mt19937& random) {
  std::size_t at = random() % (text.size() + 1);
  const std::string& sample = samples[random() % samples.size()];
  const std::string& token = tokens[random() % tokens.size()];
  switch (random() % 8) {
  case 0:
    text.replace(at, 1, 1, static_cast<char>(random()));
    break;
  case 1:
    text.erase(at, random() % 8 == 0 ? std::string::npos : 1 + random() % 8);
    break;
  case 2:
    text.insert(at, sample, random() % sample.size(), random() % 40);
    break;
  case 3:
    for (auto copies = random() % 200; copies > 0; --copies)
      text.insert(at, token);
    break;
  case 4:
    text.replace(at, 1, token);
    break;
  default:
    text.insert(at, token);
  }
}

} // namespace

void fuzz(const words& samples, const words& tokens, const std::string& source,
          const std::function<void(const std::string&)>& read) {
  const char* asked = std::getenv("ACTORS_FUZZ_TRIALS");
  int trials = asked != nullptr ? std::stoi(asked) : 2000;
  std::mt19937 random{9};
  int accepted = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::string text = samples[random() % samples.size()];
    for (auto changes = 1 + random() % 4; changes > 0; --changes)
      damage(text, samples, tokens, random);
    INFO("trial ", trial, ": ", text);
    std::string found = refusal([&] { read(text); });
    bool is_printable =
        std::ranges::all_of(found, [](char each) { return each >= ' ' && each <= '~'; });
    accepted += found == "accepted" ? 1 : 0;
    REQUIRE_MESSAGE((found == "accepted" || (found.starts_with(source + ":") && is_printable)),
                    found);
  }
  // Damage that is always or never refused would not reach far into the reader.
  CHECK(accepted > trials / 100);
  CHECK(accepted < trials);
}

} // namespace app_checks
