#include "toys.hpp"

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <random>

namespace toys {

namespace {

constexpr double low = 60;
constexpr double high = 120;

double peak_height(const model& toy, double x) {
  double distance = (x - toy.values[0]) / toy.values[1];
  return toy.signal == shape::gaussian ? std::exp(-distance * distance / 2)
                                       : 1 / (1 + 4 * distance * distance);
}

double background_height(const model& toy, double x) {
  return std::exp(-toy.values[3] * (x - (toy.values[3] > 0 ? low : high)));
}

double integral(const model& toy, double (*height)(const model&, double)) {
  constexpr int steps = 4000;
  double sum = height(toy, low) + height(toy, high);
  for (int step = 1; step < steps; ++step)
    sum += (step % 2 == 1 ? 4 : 2) * height(toy, low + (high - low) * step / steps);
  return sum * (high - low) / steps / 3;
}

} // namespace

std::vector<double> model::draw(int count, unsigned seed) const {
  std::mt19937_64 random{seed};
  auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  std::vector<double> events(count);
  for (double& x : events) {
    auto* height = uniform() < values[2] ? peak_height : background_height;
    do
      x = low + (high - low) * uniform();
    while (uniform() > height(*this, x));
  }
  return events;
}

double model::nll(const std::vector<double>& events) const {
  double peak = values[2] / integral(*this, peak_height);
  double background = (1 - values[2]) / integral(*this, background_height);
  double sum = 0;
  for (double x : events)
    sum -= std::log(peak * peak_height(*this, x) + background * background_height(*this, x));
  return sum;
}

std::string as_csv(const std::vector<double>& events, const std::vector<double>& weights) {
  std::string text = weights.empty() ? "M\n" : "M,w\n";
  for (std::size_t index = 0; index < events.size(); ++index)
    text += weights.empty() ? fmt::format("{}\n", events[index])
                            : fmt::format("{},{}\n", events[index], weights[index]);
  return text;
}

} // namespace toys
