#include "apps/common/mutation.hpp"
#include "apps/heat/runs.hpp"
#include "common/replacement.hpp"
#include "heat/checkpoint.hpp"
#include "heat/picture.hpp"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace heat_tests {
namespace {

heat::checkpoint read_bytes(std::string bytes) {
  app::open_file file{fmemopen(bytes.data(), bytes.size(), "rb")};
  REQUIRE(file);
  return heat::read_checkpoint(file.get(), "run.heat");
}

/// Puts the right CRC in a checkpoint, as docs/heat.md describes it.
std::string sealed(std::string bytes) {
  constexpr std::size_t crc_offset = 20;
  if (bytes.size() >= crc_offset + 4) {
    std::memset(&bytes[crc_offset], 0, 4);
    uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    std::memcpy(&bytes[crc_offset], &crc, 4);
  }
  return bytes;
}

TEST_CASE("a checkpoint with any byte changed, cut off or added is refused by name") {
  const std::string sample = support::read_file(sample_path);
  CHECK(read_bytes(sample).reached.step == 4);
  CHECK(sealed(sample) == sample);
  for (std::size_t at = 0; at < sample.size(); ++at) {
    std::string changed = sample;
    changed[at] ^= 4;
    CHECK(refusal([&] { read_bytes(changed); }).starts_with("run.heat: "));
    CHECK(refusal([&] { read_bytes(sample.substr(0, at)); }).starts_with("run.heat: "));
  }
  CHECK(has(refusal([&] { read_bytes(sample + '\n'); }), "goes on after its last cell"));
}

TEST_CASE("an intact checkpoint of another version, size, rate or with a NaN is refused") {
  auto refusal_with = [](std::size_t offset, auto value) {
    std::string bytes = support::read_file(sample_path);
    std::memcpy(&bytes[offset], &value, sizeof value);
    return refusal([&] { read_bytes(sealed(bytes)); });
  };
  CHECK(has(refusal_with(8, 2), "format version 2, but this program reads version 1"));
  CHECK(has(refusal_with(12, 70'000), "a grid cannot be 70000x3"));
  CHECK(has(refusal_with(12, std::array{16'384, 16'384}), "it ends too early"));
  CHECK(has(refusal_with(32, 0.5), "rate"));
  CHECK(has(refusal_with(48, std::nan("")), "a cell that is not a number"));
}

TEST_CASE("a fuzzed checkpoint is refused, or is sound") {
  words tokens{std::string(1, '\0'), "\x01", "\x7f", "\xff", "\xf0", std::string(8, '\xff')};
  fuzz({support::read_file(sample_path)}, tokens, "run.heat", [](const std::string& bytes) {
    // With the CRC put right, the damage reaches the checks behind it.
    heat::checkpoint read = read_bytes(sealed(bytes));
    CHECK(read.cells.size() == read.reached.size.cells());
    CHECK(heat::is_stable(read.reached.rate));
    CHECK(std::ranges::all_of(read.cells, [](double cell) { return std::isfinite(cell); }));
  });
}

TEST_CASE("a file keeps its old contents until the new ones are whole") {
  support::scratch_folder folder;
  std::string path = folder.write("file", "old");
  app::replace_file(path, [&](std::FILE* file) {
    std::fputs("new", file);
    std::fflush(file);
    CHECK(support::read_file(path) == "old");
  });
  CHECK(support::read_file(path) == "new");
}

TEST_CASE("a picture's brightness is read whatever its format, and clear is cold") {
  support::scratch_folder folder;
  std::string path = folder.path("in.png");
  auto cells_of = [&](png_uint_32 format, const auto& pixels) {
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    image.width = 2;
    image.height = 1;
    image.format = format;
    REQUIRE(png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, nullptr) != 0);
    return heat::read_picture(path).cells;
  };
  using bytes = std::vector<png_byte>;
  CHECK(cells_of(PNG_FORMAT_GRAY, bytes{51, 255}) == std::vector{0.2, 1.0});
  CHECK(cells_of(PNG_FORMAT_RGB, bytes{0, 0, 0, 255, 255, 255}) == std::vector{0.0, 1.0});
  CHECK(cells_of(PNG_FORMAT_GA, bytes{255, 0, 255, 255}) == std::vector{0.0, 1.0});
  CHECK(cells_of(PNG_FORMAT_LINEAR_Y, std::vector<png_uint_16>{65535, 0}) == std::vector{1.0, 0.0});
  std::filesystem::resize_file(path, 50);
  CHECK(has(refusal([&] { heat::read_picture(path); }), "in.png: cannot read it as a PNG"));
}

} // namespace
} // namespace heat_tests
