#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace actors::detail {

/// A label without the `checked_fields` that were added to it.
std::string_view without_fields(std::string_view label);

/// What sets `labels` apart: `label`, or else the names of the checked fields that differ.
std::vector<std::string> label_differences(const std::vector<std::string_view>& labels);

} // namespace actors::detail
