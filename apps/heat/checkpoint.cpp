#include "checkpoint.hpp"

#include "common/checkpoint_reader.hpp"
#include "common/replacement.hpp"

#include <algorithm>
#include <cmath>

namespace heat {

namespace {

constexpr app::checkpoint_kind file_kind{"actors-heat",
                                         {{'A', 'C', 'T', 'H', 'E', 'A', 'T', '\n'}, 1}};

struct file_header {
  app::checkpoint_mark mark = file_kind.mark;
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
  app::checksum sum;
  sum.add(app::object_bytes(header));
  sum.add(std::as_bytes(cells));
  return sum.crc;
}

} // namespace

void write_checkpoint(const std::string& path, const progress& reached,
                      std::span<const double> cells) {
  file_header header{.width = static_cast<std::uint32_t>(reached.size.width),
                     .height = static_cast<std::uint32_t>(reached.size.height),
                     .step = reached.step,
                     .rate = reached.rate};
  header.crc = crc_of(header, cells);
  app::replace_file(path, [&](std::FILE* file) {
    std::fwrite(&header, sizeof header, 1, file);
    std::fwrite(cells.data(), sizeof(double), cells.size(), file);
  });
}

checkpoint read_checkpoint(std::FILE* file, const std::string& name) {
  app::checkpoint_reader input{file, name};
  auto header = input.read_header<file_header>(file_kind);
  checkpoint read{{{header.width, header.height}, header.step, header.rate}, {}};
  check_size(read.reached.size, name + ": the checkpoint is damaged");
  read.cells = input.read_array<double>(read.reached.size.cells());
  input.require_intact(std::fgetc(file) == EOF, "it goes on after its last cell");
  input.require_checksum(header.crc == crc_of(header, read.cells));
  input.require(is_stable(header.rate), "the checkpoint's rate is not above 0 and at most 0.25");
  input.require(
      std::ranges::all_of(read.cells, [](double cell) { return std::abs(cell) <= 1e300; }),
      "the checkpoint has a cell that is not a number between -1e300 and 1e300");
  return read;
}

} // namespace heat
