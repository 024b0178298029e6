#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace app {

/// Input that cannot be used. The message says where and why.
class input_error : public std::runtime_error {
public:
  /// For a whole file or option: "source: cause".
  input_error(std::string_view source, std::string_view cause)
      : std::runtime_error{fmt::format("{}: {}", source, cause)} {}

  /// "source:line: cause". Line 0 stands for text that is not from a file, and is left out.
  input_error(std::string_view source, std::int64_t line, std::string_view cause)
      : input_error{line > 0 ? fmt::format("{}:{}", source, line) : source, cause} {}
};

} // namespace app
