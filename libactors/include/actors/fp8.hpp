#pragma once

#include <bit>
#include <cstdint>

namespace actors {

namespace detail {

/// An 8-bit float with `Fraction` fraction bits, whose largest finite magnitude is coded `Largest`.
template <unsigned Fraction, std::uint32_t Largest>
struct small_float {
  /// Its encoding.
  std::uint8_t bits;

  /// Leaves the value unset.
  small_float() = default;

  /// Rounds to the nearest finite value, and a tie to the even one, as CUDA's types do.
  /// @param value The number to round.
  constexpr explicit small_float(float value) : bits(round(value)) {}

  /// The exact value.
  constexpr operator float() const {
    std::uint32_t magnitude = bits & 0x7fU;
    std::uint32_t wide = (magnitude << dropped) + rebias;
    if (magnitude < (1U << Fraction))
      wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * tiny);
    else if (magnitude > Largest)
      wide = magnitude % (1U << Fraction) == 0 ? 0x7f800000U : 0x7fc00000U;
    return std::bit_cast<float>(wide | ((bits & 0x80U) << 24U));
  }

private:
  static constexpr unsigned dropped = 23 - Fraction;
  static constexpr std::uint32_t rebias = (128U - (1U << (6 - Fraction))) << 23U;
  static constexpr std::uint32_t smallest_normal = rebias + (1U << 23U);
  static constexpr float tiny = std::bit_cast<float>(smallest_normal - (Fraction << 23U));

  static constexpr std::uint8_t round(float value) {
    auto wide = std::bit_cast<std::uint32_t>(value);
    std::uint32_t magnitude = wide & 0x7fffffffU;
    if (magnitude > 0x7f800000U)
      return 0x7f;
    std::uint32_t narrow = 0;
    if (magnitude < smallest_normal) {
      // Floats near `shift` are as far apart as the subnormals, so the addition does the rounding.
      constexpr float shift = tiny * 0x1p23F;
      narrow = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + shift) -
               std::bit_cast<std::uint32_t>(shift);
    } else {
      std::uint32_t half = (1U << (dropped - 1)) - 1 + ((magnitude >> dropped) & 1U);
      narrow = (magnitude - rebias + half) >> dropped;
    }
    return static_cast<std::uint8_t>((narrow < Largest ? narrow : Largest) |
                                     ((wide >> 24U) & 0x80U));
  }
};

} // namespace detail

/// An 8-bit float for storage, with 3 fraction bits, up to 448. It has no infinity.
struct f8_e4m3 : detail::small_float<3, 0x7e> {
  using small_float::small_float;
};

/// An 8-bit float for storage, with 2 fraction bits, up to 57,344.
struct f8_e5m2 : detail::small_float<2, 0x7b> {
  using small_float::small_float;
};

} // namespace actors
