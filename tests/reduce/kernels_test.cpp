#include "reduce/reducer.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <vector>

namespace kernel_tests {
namespace {

using namespace actors;
using detail::instruction_set;

/// Runs the loop of `op` with each instruction set that this processor has, and compares every
/// element with `expected`. The length leaves a tail after the vectors.
template <class T, class Draw, class Expected>
void check_loop(reduce_op op, Draw draw, Expected expected) {
  constexpr std::size_t count = 263;
  constexpr int ranks = 2;
  std::mt19937_64 random{7};
  std::array<T, count> a{};
  std::array<T, count> b{};
  for (std::size_t at = 0; at < count; ++at) {
    a[at] = draw(random);
    b[at] = at % 5 == 0 ? a[at] : draw(random);
  }
  for (instruction_set set : {instruction_set::baseline, detail::best_instruction_set()}) {
    std::array<T, count> out = a;
    auto* bytes = reinterpret_cast<std::byte*>(out.data());
    const detail::kernel_set& kernels = detail::kernels_for(op, detail::type_of<T>, set);
    kernels.pair(bytes, bytes, reinterpret_cast<const std::byte*>(b.data()), count, &ranks);
    if (kernels.finish != nullptr)
      kernels.finish(bytes, bytes, bytes, count, &ranks);
    std::size_t wrong = 0;
    for (std::size_t at = 0; at < count; ++at)
      wrong += out[at] == static_cast<T>(expected(a[at], b[at])) ? 0 : 1;
    CHECK_MESSAGE(wrong == 0, "operator ", static_cast<int>(op), ", set ", static_cast<int>(set));
  }
}

template <class T, class Draw>
void check_order(Draw draw) {
  check_loop<T>(reduce_op::min, draw, [](T a, T b) { return b < a ? b : a; });
  check_loop<T>(reduce_op::max, draw, [](T a, T b) { return a < b ? b : a; });
}

template <class T, class Draw>
void check_locations(Draw draw) {
  using pair = located<T>;
  auto draw_pair = [&](auto& random) { return pair{draw(random), std::int64_t(random() % 100)}; };
  auto best = [](bool first_wins, pair a, pair b) {
    return (a.value == b.value ? a.index < b.index : first_wins) ? a : b;
  };
  check_loop<pair>(reduce_op::min_loc, draw_pair,
                   [&](pair a, pair b) { return best(a.value < b.value, a, b); });
  check_loop<pair>(reduce_op::max_loc, draw_pair,
                   [&](pair a, pair b) { return best(a.value > b.value, a, b); });
}

TEST_CASE_TEMPLATE("integer and boolean loops match plain arithmetic", T, std::int8_t, std::int16_t,
                   std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
                   std::uint64_t, bool) {
  using wide = std::uint64_t;
  auto draw = [](auto& random) { return static_cast<T>(random() % 3 == 0 ? 0 : random()); };
  check_order<T>(draw);
  check_loop<T>(reduce_op::logical_and, draw, std::logical_and<T>{});
  check_loop<T>(reduce_op::logical_or, draw, std::logical_or<T>{});
  check_loop<T>(reduce_op::logical_xor, draw, std::not_equal_to<bool>{});
  check_loop<T>(reduce_op::bit_and, draw, std::bit_and<wide>{});
  check_loop<T>(reduce_op::bit_or, draw, std::bit_or<wide>{});
  check_loop<T>(reduce_op::bit_xor, draw, std::bit_xor<wide>{});
  if constexpr (!std::same_as<T, bool>) {
    check_loop<T>(reduce_op::sum, draw, std::plus<wide>{});
    check_loop<T>(reduce_op::prod, draw, std::multiplies<wide>{});
    check_loop<T>(reduce_op::avg, draw, [](wide a, wide b) { return static_cast<T>(a + b) / 2; });
    check_locations<T>(draw);
  }
}

TEST_CASE_TEMPLATE("real loops match plain arithmetic", T, f16, bf16, float, double) {
  auto draw = [](auto& random) {
    return static_cast<T>(static_cast<float>(random() % 2001) / 7 - 140);
  };
  check_order<T>(draw);
  check_locations<T>(draw);
  check_loop<T>(reduce_op::sum, draw, [](T a, T b) { return a + b; });
  check_loop<T>(reduce_op::prod, draw, [](T a, T b) { return a * b; });
  check_loop<T>(reduce_op::avg, draw, [](T a, T b) { return (a + b) / 2; });
}

TEST_CASE_TEMPLATE("complex loops match plain arithmetic", T, std::complex<float>,
                   std::complex<double>) {
  using real = typename T::value_type;
  auto draw = [](auto& random) { return T{real(random() % 99) - 50, real(random() % 99) - 50}; };
  check_loop<T>(reduce_op::sum, draw, std::plus<T>{});
  check_loop<T>(reduce_op::prod, draw, std::multiplies<T>{});
  check_loop<T>(reduce_op::avg, draw, [](T a, T b) { return (a + b) / real{2}; });
}

TEST_CASE("a copy is exact wherever in their pages its two ends lie") {
  for (std::size_t lead : {0, 1, 16, 31, 32}) {
    std::vector<std::byte> memory(4 * std::size_t{4096});
    for (std::size_t at = 0; at < 5001; ++at)
      memory[at] = static_cast<std::byte>(at % 251 + 1);
    std::byte* to = &memory[8192 + lead];
    actors::detail::copy_bytes(to, memory.data(), 5000);
    CHECK(std::equal(to, to + 5000, memory.data()));
    CHECK(to[5000] == std::byte{0});
  }
}

TEST_CASE("a NaN wins a minimum or a maximum from either side") {
  for (reduce_op op : {reduce_op::min, reduce_op::max}) {
    std::vector<float> a(40, 1);
    std::vector<float> b(40, 2);
    a[3] = b[9] = NAN;
    auto* out = reinterpret_cast<std::byte*>(a.data());
    int ranks = 2;
    detail::kernels_for(op, detail::type_of<float>, detail::best_instruction_set())
        .add(out, out, reinterpret_cast<const std::byte*>(b.data()), a.size(), &ranks);
    CHECK(std::isnan(a[3]));
    CHECK(std::isnan(a[9]));
    CHECK(a[4] == (op == reduce_op::min ? 1 : 2));
  }
}

TEST_CASE_TEMPLATE("every 16-bit float survives a float, and ties round to even", T, f16, bf16) {
  int wrong = 0;
  for (std::uint16_t bits = 0; bits < 0xffff; ++bits) {
    float value = std::bit_cast<T>(bits);
    float next = std::bit_cast<T>(static_cast<std::uint16_t>(bits + 1));
    wrong += (std::isnan(value) ? std::isnan(float{T{value}}) : T{value}.bits == bits) ? 0 : 1;
    if (!std::isfinite(value) || !std::isfinite(next))
      continue;
    float middle = value + (next - value) / 2;
    wrong += T{middle}.bits == bits + bits % 2 ? 0 : 1;
    wrong += T{std::nextafter(middle, value)}.bits == bits ? 0 : 1;
    wrong += T{std::nextafter(middle, next)}.bits == bits + 1 ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("f16 has the range of the standard") {
  CHECK(f16{1.0F}.bits == 0x3c00);
  CHECK(f16{-65504.0F}.bits == 0xfbff);
  CHECK(f16{0x1p-24F}.bits == 1);
  CHECK(f16{65519.0F} == 65504);
  CHECK(f16{65520.0F} == INFINITY);
}

} // namespace
} // namespace kernel_tests
