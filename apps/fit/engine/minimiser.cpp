#include "engine/minimiser.hpp"

#include <nlopt.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <new>

namespace fit {

namespace {

constexpr int most_evaluations = 300;

/// The problem as NLopt sees it: per unit of weight, and in steps from the start along which the
/// curvature is about 1.
struct scaled_problem {
  scaled_problem(likelihood& function, const parameter_vector& from, double weight)
      : objective{function}, start{from}, total_weight{weight} {
    double fraction = std::clamp(start[place::fraction], 1e-4, 0.99);
    unit = {std::exp(start[place::width]) / std::sqrt(fraction), 1 / std::sqrt(fraction),
            std::sqrt(fraction * (1 - fraction)), 3 + std::abs(start[place::slope])};
  }

  parameter_vector steps_to(const parameter_vector& at) const {
    parameter_vector steps{};
    for (std::size_t index = 0; index < parameter_count; ++index)
      steps[index] = (at[index] - start[index]) / unit[index];
    return steps;
  }

  parameter_vector after(const double* steps) const {
    parameter_vector at{};
    for (std::size_t index = 0; index < parameter_count; ++index)
      at[index] = std::clamp(start[index] + steps[index] * unit[index], lower_limits[index],
                             upper_limits[index]);
    return at;
  }

  likelihood& objective;
  parameter_vector start;
  double total_weight;
  parameter_vector unit{};
  nlopt_opt optimiser = nullptr;
  std::exception_ptr failure;
};

// No exception, such as a verdict, may pass through NLopt, which is C.
double scaled_value(unsigned /*count*/, const double* steps, double* gradient, void* data) {
  auto& problem = *static_cast<scaled_problem*>(data);
  try {
    evaluation found =
        problem.objective.evaluate(problem.after(steps), problem.objective.precision());
    for (std::size_t index = 0; gradient != nullptr && index < parameter_count; ++index)
      gradient[index] = found.gradient[index] * problem.unit[index] / problem.total_weight;
    return found.value / problem.total_weight;
  } catch (...) {
    problem.failure = std::current_exception();
    nlopt_force_stop(problem.optimiser);
    return HUGE_VAL;
  }
}

} // namespace

parameter_vector minimise(likelihood& objective, const parameter_vector& start,
                          double total_weight) {
  std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> optimiser{
      nlopt_create(NLOPT_LD_SLSQP, parameter_count), nlopt_destroy};
  if (!optimiser)
    throw std::bad_alloc{};
  scaled_problem problem{objective, start, total_weight};
  problem.optimiser = optimiser.get();
  nlopt_set_min_objective(optimiser.get(), scaled_value, &problem);
  nlopt_set_lower_bounds(optimiser.get(), problem.steps_to(lower_limits).data());
  nlopt_set_upper_bounds(optimiser.get(), problem.steps_to(upper_limits).data());
  nlopt_set_ftol_abs(optimiser.get(),
                     objective.precision() == actors::element_kind::f32 ? 1e-7 : 1e-13);
  nlopt_set_maxeval(optimiser.get(), most_evaluations);

  // Whatever made it stop, it leaves its best point, which the caller judges.
  parameter_vector steps{};
  double lowest = 0;
  nlopt_optimize(optimiser.get(), steps.data(), &lowest);
  if (problem.failure)
    std::rethrow_exception(problem.failure);
  return problem.after(steps.data());
}

} // namespace fit
