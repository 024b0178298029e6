#pragma once

#include <bit>
#include <cstdint>

// The conversions have no branches, so that loops over these types vectorise.

namespace actors {

namespace detail {

constexpr std::uint32_t choose_bits(bool first, std::uint32_t a, std::uint32_t b) {
  std::uint32_t mask = 0U - static_cast<std::uint32_t>(first);
  return (a & mask) | (b & ~mask);
}

} // namespace detail

/// An IEEE 754 binary16 number. Arithmetic goes through `float`.
struct f16 {
  /// Its encoding.
  std::uint16_t bits;

  /// Leaves the value unset.
  f16() = default;

  /// Rounds to the nearest value, and a tie to the even one.
  /// @param value The number to round.
  constexpr explicit f16(float value) : bits(round(value)) {}

  /// The exact value.
  constexpr operator float() const {
    std::uint32_t magnitude = bits & 0x7fffU;
    std::uint32_t normal = (magnitude << 13U) + (112U << 23U);
    std::uint32_t special = (magnitude << 13U) | 0x7f800000U;
    auto tiny = std::bit_cast<std::uint32_t>(static_cast<float>(bits & 0x3ff) * 0x1p-24F);
    std::uint32_t wide = detail::choose_bits(magnitude < 0x400U, tiny, normal);
    wide = detail::choose_bits(magnitude >= 0x7c00U, special, wide);
    return std::bit_cast<float>(wide | ((bits & 0x8000U) << 16U));
  }

private:
  static constexpr std::uint16_t round(float value) {
    auto wide = std::bit_cast<std::uint32_t>(value);
    std::uint32_t magnitude = wide & 0x7fffffffU;
    std::uint32_t normal = (magnitude - (112U << 23U) + 0xfffU + ((magnitude >> 13U) & 1U)) >> 13U;
    // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    std::uint32_t tiny = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
                         std::bit_cast<std::uint32_t>(0.5F);
    std::uint32_t narrow = detail::choose_bits(magnitude < (113U << 23U), tiny, normal);
    narrow = detail::choose_bits(magnitude >= (143U << 23U), 0x7c00U, narrow);
    narrow = detail::choose_bits(magnitude > 0x7f800000U, 0x7e00U, narrow);
    return static_cast<std::uint16_t>(narrow | ((wide >> 16U) & 0x8000U));
  }
};

/// A bfloat16 number: the upper half of a `float`. Arithmetic goes through `float`.
struct bf16 {
  /// Its encoding.
  std::uint16_t bits;

  /// Leaves the value unset.
  bf16() = default;

  /// Rounds to the nearest value, and a tie to the even one.
  /// @param value The number to round.
  constexpr explicit bf16(float value) : bits(round(value)) {}

  /// The exact value.
  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

private:
  static constexpr std::uint16_t round(float value) {
    auto wide = std::bit_cast<std::uint32_t>(value);
    std::uint32_t rounded = wide + 0x7fffU + ((wide >> 16U) & 1U);
    bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    return static_cast<std::uint16_t>(detail::choose_bits(is_nan, wide | 0x400000U, rounded) >>
                                      16U);
  }
};

} // namespace actors
