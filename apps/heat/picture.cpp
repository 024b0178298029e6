#include "picture.hpp"

#include "common/file.hpp"
#include "common/input_error.hpp"
#include "common/replacement.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace heat {

namespace {

constexpr std::size_t shades = 256;

struct png_file : png_image {
  png_file() : png_image{} { version = PNG_IMAGE_VERSION; }
  png_file(const png_file&) = delete;
  png_file& operator=(const png_file&) = delete;
  ~png_file() { png_image_free(this); }
};

/// Red, green and blue for each shade: black, violet, red, orange, pale yellow.
std::vector<png_byte> glowing_palette() {
  using colour = std::array<double, 3>;
  constexpr std::array<colour, 5> stops{
      {{0, 0, 8}, {80, 18, 115}, {190, 55, 85}, {250, 145, 20}, {253, 252, 180}}};
  std::vector<png_byte> palette;
  for (std::size_t shade = 0; shade < shades; ++shade) {
    double place = static_cast<double>(shade * (stops.size() - 1)) / shades;
    auto below = static_cast<std::size_t>(place);
    for (std::size_t channel = 0; channel < 3; ++channel)
      palette.push_back(static_cast<png_byte>(
          std::lerp(stops[below][channel], stops[below + 1][channel], place - std::floor(place))));
  }
  return palette;
}

} // namespace

field read_picture(const std::string& path) {
  app::open_file file = app::open_to_read(path);
  png_file image;
  auto require = [&](int succeeded) {
    if (succeeded == 0)
      throw app::input_error{
          path, fmt::format("cannot read it as a PNG: {}",
                            std::feof(file.get()) != 0 ? "it ends too early" : image.message)};
  };
  require(png_image_begin_read_from_stdio(&image, file.get()));
  field read{{image.width, image.height}, {}};
  check_size(read.size, path);
  image.format = PNG_FORMAT_GRAY;
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  std::vector<png_byte> greys(read.size.cells());
  png_color black{};
  require(png_image_finish_read(&image, &black, greys.data(), 0, nullptr));
  read.cells.resize(greys.size());
  std::ranges::transform(greys, read.cells.begin(), [](png_byte grey) { return grey / 255.0; });
  return read;
}

void write_picture(const std::string& path, grid_size size, std::span<const double> cells) {
  double peak = std::ranges::max(cells);
  std::vector<png_byte> pixels(cells.size());
  std::ranges::transform(cells, pixels.begin(), [peak](double cell) {
    return static_cast<png_byte>(cell > 0 ? cell / peak * (shades - 1) : 0);
  });
  png_file image;
  image.width = static_cast<png_uint_32>(size.width);
  image.height = static_cast<png_uint_32>(size.height);
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = shades;
  auto write = [&](std::FILE* file) {
    if (png_image_write_to_stdio(&image, file, 0, pixels.data(), 0, glowing_palette().data()) ==
            0 ||
        std::fflush(file) != 0)
      app::throw_write_error(path);
  };
  app::write_output(path, write);
}

} // namespace heat
