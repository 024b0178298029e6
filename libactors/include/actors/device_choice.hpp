#pragma once

#include "actors/detail/export.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace actors {

enum class device_kind : std::uint8_t { cpu, cuda };

/// Which devices the ranks of a host compute on. GPUs are dealt to them in turn, by local rank.
class ACTORS_EXPORT device_choice {
public:
  /// The automatic choice: all GPUs, or the CPU if there is none.
  device_choice() = default;

  static device_choice cpu();

  /// All GPUs. It is an error if there is none.
  static device_choice cuda();

  /// The GPU with this CUDA index.
  static device_choice cuda(int index);

  /// Reads `auto`, `cpu`, `cuda`, or `cuda:` and a list of indices, PCI bus ids or parts of names,
  /// as in `cuda:2,3`, `cuda:0000:3b:00.0` and `cuda:H100`. Throws `usage_error` otherwise.
  static device_choice parse(std::string_view text);

  /// Text that `parse` turns back into this choice.
  std::string to_string() const;

  /// Nothing, for the automatic choice.
  std::optional<device_kind> kind() const { return kind_; }

  /// The list after `cuda:`.
  const std::vector<std::string>& selectors() const { return selectors_; }

  friend bool operator==(const device_choice&, const device_choice&) = default;

private:
  std::optional<device_kind> kind_;
  std::vector<std::string> selectors_;
};

} // namespace actors
