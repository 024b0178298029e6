#pragma once

// C++20 can name the fields of an aggregate only in a list of a fixed length, so these functions
// exist once for each number of fields.

#include <cstddef>

namespace actors::detail {

inline constexpr std::size_t most_fields = 32;

template <std::size_t Count>
struct field_count {};

/// Whether `T{{}, {}, ..., Next{}...}` compiles, with that many empty braces. Each pair stands for
/// exactly one field, even if that is an array.
template <class T, class... Next>
constexpr bool takes_fields(field_count<0>) {
  return requires { T{Next{}...}; };
}

/// Returns `visit(fields...)`, or a `Visit::if_unbound` if it cannot take them.
template <class T, class Visit>
auto visit_fields(T&, Visit visit, field_count<0>) {
  return visit();
}

// clang-format off
#define ACTORS_LIST_1(item) item(1)
#define ACTORS_LIST_2(item) ACTORS_LIST_1(item), item(2)
#define ACTORS_LIST_3(item) ACTORS_LIST_2(item), item(3)
#define ACTORS_LIST_4(item) ACTORS_LIST_3(item), item(4)
#define ACTORS_LIST_5(item) ACTORS_LIST_4(item), item(5)
#define ACTORS_LIST_6(item) ACTORS_LIST_5(item), item(6)
#define ACTORS_LIST_7(item) ACTORS_LIST_6(item), item(7)
#define ACTORS_LIST_8(item) ACTORS_LIST_7(item), item(8)
#define ACTORS_LIST_9(item) ACTORS_LIST_8(item), item(9)
#define ACTORS_LIST_10(item) ACTORS_LIST_9(item), item(10)
#define ACTORS_LIST_11(item) ACTORS_LIST_10(item), item(11)
#define ACTORS_LIST_12(item) ACTORS_LIST_11(item), item(12)
#define ACTORS_LIST_13(item) ACTORS_LIST_12(item), item(13)
#define ACTORS_LIST_14(item) ACTORS_LIST_13(item), item(14)
#define ACTORS_LIST_15(item) ACTORS_LIST_14(item), item(15)
#define ACTORS_LIST_16(item) ACTORS_LIST_15(item), item(16)
#define ACTORS_LIST_17(item) ACTORS_LIST_16(item), item(17)
#define ACTORS_LIST_18(item) ACTORS_LIST_17(item), item(18)
#define ACTORS_LIST_19(item) ACTORS_LIST_18(item), item(19)
#define ACTORS_LIST_20(item) ACTORS_LIST_19(item), item(20)
#define ACTORS_LIST_21(item) ACTORS_LIST_20(item), item(21)
#define ACTORS_LIST_22(item) ACTORS_LIST_21(item), item(22)
#define ACTORS_LIST_23(item) ACTORS_LIST_22(item), item(23)
#define ACTORS_LIST_24(item) ACTORS_LIST_23(item), item(24)
#define ACTORS_LIST_25(item) ACTORS_LIST_24(item), item(25)
#define ACTORS_LIST_26(item) ACTORS_LIST_25(item), item(26)
#define ACTORS_LIST_27(item) ACTORS_LIST_26(item), item(27)
#define ACTORS_LIST_28(item) ACTORS_LIST_27(item), item(28)
#define ACTORS_LIST_29(item) ACTORS_LIST_28(item), item(29)
#define ACTORS_LIST_30(item) ACTORS_LIST_29(item), item(30)
#define ACTORS_LIST_31(item) ACTORS_LIST_30(item), item(31)
#define ACTORS_LIST_32(item) ACTORS_LIST_31(item), item(32)

#define ACTORS_BRACES(index) {}
#define ACTORS_FIELD(index) field_##index
#define ACTORS_WITH_FIELDS(count)                                 \
  template <class T, class... Next>                               \
  constexpr bool takes_fields(field_count<count>) {               \
    return requires {                                             \
      T{ACTORS_LIST_##count(ACTORS_BRACES), Next{}...};           \
    };                                                            \
  }                                                               \
  template <class T, class Visit>                                 \
  auto visit_fields(T& whole, Visit visit, field_count<count>) {  \
    auto& [ACTORS_LIST_##count(ACTORS_FIELD)] = whole;            \
    if constexpr (requires {                                      \
                    visit(ACTORS_LIST_##count(ACTORS_FIELD));     \
                  })                                              \
      return visit(ACTORS_LIST_##count(ACTORS_FIELD));            \
    else                                                          \
      return typename Visit::if_unbound{};                        \
  }

ACTORS_WITH_FIELDS(1) ACTORS_WITH_FIELDS(2) ACTORS_WITH_FIELDS(3) ACTORS_WITH_FIELDS(4)
ACTORS_WITH_FIELDS(5) ACTORS_WITH_FIELDS(6) ACTORS_WITH_FIELDS(7) ACTORS_WITH_FIELDS(8)
ACTORS_WITH_FIELDS(9) ACTORS_WITH_FIELDS(10) ACTORS_WITH_FIELDS(11) ACTORS_WITH_FIELDS(12)
ACTORS_WITH_FIELDS(13) ACTORS_WITH_FIELDS(14) ACTORS_WITH_FIELDS(15) ACTORS_WITH_FIELDS(16)
ACTORS_WITH_FIELDS(17) ACTORS_WITH_FIELDS(18) ACTORS_WITH_FIELDS(19) ACTORS_WITH_FIELDS(20)
ACTORS_WITH_FIELDS(21) ACTORS_WITH_FIELDS(22) ACTORS_WITH_FIELDS(23) ACTORS_WITH_FIELDS(24)
ACTORS_WITH_FIELDS(25) ACTORS_WITH_FIELDS(26) ACTORS_WITH_FIELDS(27) ACTORS_WITH_FIELDS(28)
ACTORS_WITH_FIELDS(29) ACTORS_WITH_FIELDS(30) ACTORS_WITH_FIELDS(31) ACTORS_WITH_FIELDS(32)
// clang-format on

#undef ACTORS_WITH_FIELDS
#undef ACTORS_FIELD
#undef ACTORS_BRACES

} // namespace actors::detail
