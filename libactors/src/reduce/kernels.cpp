#include "reduce/kernels.hpp"

#include "reduce/element_ops.hpp"

#include <array>
#include <utility>

namespace actors::detail {

namespace {

#pragma pack(push, 1)
template <class T>
struct unaligned {
  T value;
};
#pragma pack(pop)

/// Sets `out[i] = Function(a[i], b[i], ranks)`. Buffers are the same or apart, never staggered.
/// The inputs may lie at any address, as a network leaves them.
template <class T, auto Function>
[[gnu::always_inline]] inline void each_element(std::byte* out, const std::byte* a,
                                                const std::byte* b, std::size_t count,
                                                const void* state) {
  const int ranks = *static_cast<const int*>(state);
  auto* results = reinterpret_cast<T*>(out);
  const auto* first = reinterpret_cast<const unaligned<T>*>(a);
  const auto* second = reinterpret_cast<const unaligned<T>*>(b);
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (std::size_t at = 0; at < count; ++at)
    results[at] = Function(first[at].value, second[at].value, ranks);
}

template <class T, auto Function>
void baseline_loop(std::byte* out, const std::byte* a, const std::byte* b, std::size_t count,
                   const void* state) {
  each_element<T, Function>(out, a, b, count, state);
}

// Only these functions are compiled for AVX2, so nothing that they share with others can be.
#if defined(__x86_64__)
template <class T, auto Function>
[[gnu::target("avx2"), gnu::flatten]] void avx2_loop(std::byte* out, const std::byte* a,
                                                     const std::byte* b, std::size_t count,
                                                     const void* state) {
  each_element<T, Function>(out, a, b, count, state);
}
#endif

template <instruction_set Set, class T, auto Function>
constexpr combine_function loop() {
#if defined(__x86_64__)
  if constexpr (Set == instruction_set::avx2)
    return avx2_loop<T, Function>;
#endif
  return baseline_loop<T, Function>;
}

template <reduce_op Op, class T>
struct steps {
  static T add(T total, T next, int /*ranks*/) { return combine<Op>(total, next); }
  static T truth(T value, T /*same*/, int /*ranks*/) { return static_cast<T>(value != 0); }
  static T share(T value, T /*same*/, int ranks) { return share_of(value, ranks); }
  static T add_share(T total, T next, int ranks) {
    return combine<Op>(total, share_of(next, ranks));
  }
  static T pair_shares(T a, T b, int ranks) { return add_share(share_of(a, ranks), b, ranks); }

  static T divide(T total, T /*same*/, int ranks) {
    using wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    return static_cast<T>(static_cast<wide>(total) / static_cast<wide>(ranks));
  }

  static void fill(std::byte* out, const std::byte* /*a*/, const std::byte* /*b*/,
                   std::size_t count, const void* /*state*/) {
    std::fill_n(reinterpret_cast<T*>(out), count, identity<Op, T>());
  }
};

template <instruction_set Set, reduce_op Op, class T>
constexpr kernel_set make_kernels() {
  using step = steps<Op, T>;
  constexpr bool is_logical = Op >= reduce_op::logical_and && Op <= reduce_op::logical_xor;
  constexpr bool is_bitwise = Op >= reduce_op::bit_and && Op <= reduce_op::bit_xor;
  if constexpr (!fits(Op, type_of<T>)) {
    return {};
  } else if constexpr (std::is_same_v<T, bool>) {
    constexpr bool is_and =
        Op == reduce_op::min || Op == reduce_op::logical_and || Op == reduce_op::bit_and;
    constexpr bool is_xor = Op == reduce_op::logical_xor || Op == reduce_op::bit_xor;
    return make_kernels<Set,
                        is_and   ? reduce_op::logical_and
                        : is_xor ? reduce_op::logical_xor
                                 : reduce_op::logical_or,
                        std::uint8_t>();
  } else if constexpr (std::signed_integral<T> && (is_logical || is_bitwise ||
                                                   Op == reduce_op::sum || Op == reduce_op::prod)) {
    return make_kernels<Set, Op, std::make_unsigned_t<T>>();
  } else if constexpr (Op == reduce_op::avg && std::is_integral_v<T>) {
    kernel_set kernels = make_kernels<Set, reduce_op::sum, T>();
    kernels.finish = baseline_loop<T, step::divide>;
    return kernels;
  } else if constexpr (Op == reduce_op::avg) {
    return {loop<Set, T, step::add_share>(), loop<Set, T, step::pair_shares>(),
            baseline_loop<T, step::share>, nullptr, step::fill};
  } else {
    kernel_set kernels{loop<Set, T, step::add>(), loop<Set, T, step::add>(), nullptr, nullptr,
                       step::fill};
    if constexpr (is_logical)
      kernels.start = baseline_loop<T, step::truth>;
    return kernels;
  }
}

constexpr auto op_count = static_cast<std::size_t>(reduce_op::max_loc) + 1;
constexpr auto kind_count = static_cast<std::size_t>(element_kind::opaque);

using kernels_by_op = std::array<kernel_set, op_count>;
using kernel_table = std::array<kernels_by_op, kind_count>;

template <instruction_set Set, class T, std::size_t... Ops>
constexpr kernels_by_op make_row(std::index_sequence<Ops...> /*ops*/) {
  return {make_kernels<
      Set, static_cast<reduce_op>(Ops),
      std::conditional_t<(static_cast<reduce_op>(Ops) >= reduce_op::min_loc), located<T>, T>>()...};
}

template <instruction_set Set, class... Types>
constexpr kernel_table make_table() {
  kernel_table table{};
  ((table[static_cast<std::size_t>(kind_of<Types>)] =
        make_row<Set, Types>(std::make_index_sequence<op_count>{})),
   ...);
  return table;
}

template <instruction_set Set>
constexpr kernel_table table_for =
    make_table<Set, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, bool, f16, bf16, float, double,
               std::complex<float>, std::complex<double>>();

} // namespace

instruction_set best_instruction_set() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2"))
    return instruction_set::avx2;
#endif
  return instruction_set::baseline;
}

const kernel_set& kernels_for(reduce_op op, const element_type& type, instruction_set set) {
  const kernel_table& table = set == instruction_set::avx2 ? table_for<instruction_set::avx2>
                                                           : table_for<instruction_set::baseline>;
  return table[static_cast<std::size_t>(type.kind)][static_cast<std::size_t>(op)];
}

} // namespace actors::detail
