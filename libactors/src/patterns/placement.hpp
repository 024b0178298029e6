#pragma once

#include "actors/checked_fields.hpp"
#include "actors/sharded_array.hpp"
#include "patterns/region.hpp"
#include "patterns/reshard_plan.hpp"

namespace actors::patterns {

/// Throws `usage_error` unless `layout` suits an array of `dimensions` axes on `grid`. A mesh axis
/// of one rank always holds copies, so that nothing travels along it.
roles roles_of(const mesh& grid, const array_layout& layout, std::size_t dimensions);

/// The block of an array of `shape` that `rank` holds.
region block_of(const mesh& grid, const buffer_shape& shape, const roles& layout, int rank);

/// As `[x, *] partial y`.
std::string text_of(const array_layout& layout);

/// The fields that every collective call on `array` checks.
checked_fields fields_of(std::string_view pattern, const sharded_array& array,
                         const call_info& info);

} // namespace actors::patterns
