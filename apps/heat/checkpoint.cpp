#include "checkpoint.hpp"

#include "common/input_error.hpp"
#include "files.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace heat {

namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<char, 8> signature{'A', 'C', 'T', 'H', 'E', 'A', 'T', '\n'};
constexpr std::uint32_t format_version = 1;

struct file_header {
  std::array<char, 8> starts_with = signature;
  std::uint32_t version = format_version;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  /// Of the whole file, with this field zero.
  std::uint32_t crc = 0;
  std::uint64_t step = 0;
  double rate = 0;
};

static_assert(sizeof(file_header) == 40);

std::uint32_t crc_of(file_header header, std::span<const double> cells) {
  header.crc = 0;
  uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(&header), sizeof header);
  return static_cast<std::uint32_t>(
      crc32_z(crc, reinterpret_cast<const Bytef*>(cells.data()), cells.size_bytes()));
}

} // namespace

void write_checkpoint(const std::string& path, const progress& reached,
                      std::span<const double> cells) {
  file_header header{.width = static_cast<std::uint32_t>(reached.size.width),
                     .height = static_cast<std::uint32_t>(reached.size.height),
                     .step = reached.step,
                     .rate = reached.rate};
  header.crc = crc_of(header, cells);
  replace_file(path, [&](std::FILE* file) {
    std::fwrite(&header, sizeof header, 1, file);
    std::fwrite(cells.data(), sizeof(double), cells.size(), file);
  });
}

checkpoint read_checkpoint(std::FILE* file, const std::string& name) {
  auto require = [&](bool holds, std::string_view problem) {
    if (holds)
      return;
    if (std::ferror(file) != 0)
      app::throw_system_error(name + ": cannot read it");
    throw app::input_error{name, problem};
  };
  constexpr std::string_view cut_short = "the checkpoint is damaged: it ends too early";

  file_header header{.starts_with = {}};
  bool is_whole = std::fread(&header, 1, sizeof header, file) == sizeof header;
  require(header.starts_with == signature, "it is not a checkpoint of actors-heat");
  require(is_whole, cut_short);
  require(header.version == format_version,
          fmt::format("the checkpoint has format version {}, but this program reads version {}",
                      header.version, format_version));
  checkpoint read{{{header.width, header.height}, header.step, header.rate}, {}};
  check_size(read.reached.size, name + ": the checkpoint is damaged");

  while (read.cells.size() < read.reached.size.cells()) {
    std::size_t done = read.cells.size();
    std::size_t more = std::min(read.reached.size.cells() - done, done + 4096);
    read.cells.resize(done + more);
    require(std::fread(&read.cells[done], sizeof(double), more, file) == more, cut_short);
  }
  require(std::fgetc(file) == EOF, "the checkpoint is damaged: it goes on after its last cell");
  require(header.crc == crc_of(header, read.cells),
          "the checkpoint is damaged: its checksum does not match");
  require(is_stable(header.rate), "the checkpoint's rate is not above 0 and at most 0.25");
  require(std::ranges::all_of(read.cells, [](double cell) { return std::abs(cell) <= 1e300; }),
          "the checkpoint has a cell that is not a number between -1e300 and 1e300");
  return read;
}

} // namespace heat
