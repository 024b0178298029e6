#include "reduce/finite.hpp"

#include "actors/operators.hpp"
#include "reduce/float_modes.hpp"

#include <cmath>

namespace actors::detail {

namespace {

/// Looks at a `T` every `stride` bytes.
template <class T>
std::optional<non_finite> search(std::span<const std::byte> data, std::size_t stride,
                                 std::size_t element_size) {
  for (std::size_t at = 0; at < data.size(); at += stride)
    if (auto value = static_cast<double>(load_element<T>(data.data() + at)); !std::isfinite(value))
      return non_finite{at / element_size, value};
  return std::nullopt;
}

} // namespace

std::optional<non_finite> first_non_finite(std::span<const std::byte> data,
                                           const element_type& type) {
  standard_float_scope modes;
  std::size_t stride = is_complex(type.kind) && !type.is_located ? type.size / 2 : type.size;
  switch (type.kind) {
  case element_kind::f16:
    return search<f16>(data, stride, type.size);
  case element_kind::bf16:
    return search<bf16>(data, stride, type.size);
  case element_kind::f32:
  case element_kind::complex_f32:
    return search<float>(data, stride, type.size);
  case element_kind::f64:
  case element_kind::complex_f64:
    return search<double>(data, stride, type.size);
  default:
    return std::nullopt;
  }
}

} // namespace actors::detail
