#pragma once

#include "actors/detail/export.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace actors {

/// What a rank can compute on.
enum class device_kind : std::uint8_t { cpu, cuda };

/// Which devices the ranks of a host compute on. GPUs are dealt to them in turn, by local rank.
class ACTORS_EXPORT device_choice {
public:
  /// The automatic choice: all GPUs, or the CPU if there is none.
  device_choice() = default;

  /// The CPU, even if there are GPUs.
  static device_choice cpu();

  /// All GPUs. It is an error if there is none.
  static device_choice cuda();

  /// One GPU.
  /// @param index Its CUDA index.
  /// @throws usage_error if it is negative.
  static device_choice cuda(int index);

  /// Reads a choice.
  /// @param text `auto`, `cpu`, `cuda`, or `cuda:` and a list of indices, PCI bus ids or parts of
  ///   names, as in `cuda:2,3`, `cuda:0000:3b:00.0` and `cuda:H100`.
  /// @throws usage_error if it is none of these.
  static device_choice parse(std::string_view text);

  /// Text that `parse` turns back into this choice.
  std::string to_string() const;

  /// The kind that was asked for, or nothing for the automatic choice.
  std::optional<device_kind> kind() const { return kind_; }

  /// The list after `cuda:`.
  const std::vector<std::string>& selectors() const { return selectors_; }

  friend bool operator==(const device_choice&, const device_choice&) = default;

private:
  std::optional<device_kind> kind_;
  std::vector<std::string> selectors_;
};

} // namespace actors
