#include "field.hpp"

#include "common/input_error.hpp"
#include "common/text.hpp"

#include <algorithm>
#include <charconv>

namespace heat {

std::string to_string(grid_size size) {
  return fmt::format("{}x{}", size.width, size.height);
}

void check_size(grid_size size, std::string_view source) {
  if (std::max(size.width, size.height) > longest_side || size.cells() == 0 ||
      size.cells() > most_cells)
    throw app::input_error{
        source,
        fmt::format("a grid cannot be {}; its sides are 1 to {} cells, and it has at most {}",
                    to_string(size), longest_side, most_cells)};
}

grid_size read_size(std::string_view text, std::string_view source) {
  auto side = [&](std::string_view digits) {
    std::size_t length = 0;
    auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), length);
    if (problem != std::errc{} || end != digits.data() + digits.size())
      throw app::input_error{source, app::shown(text) + " is not WIDTHxHEIGHT, such as 1024x768"};
    return length;
  };
  std::size_t cross = text.find_first_of("xX");
  grid_size size{side(text.substr(0, cross)),
                 side(cross == std::string_view::npos ? text : text.substr(cross + 1))};
  check_size(size, source);
  return size;
}

} // namespace heat
