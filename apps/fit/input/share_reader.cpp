#include "input/share_reader.hpp"

#include "common/input_error.hpp"
#include "common/program.hpp"
#include "input/csv_reader.hpp"

#include <actors/partition.hpp>

#include <algorithm>
#include <limits>

#include <sys/stat.h>

namespace fit {

namespace {

constexpr std::uint64_t any_number = std::numeric_limits<std::uint64_t>::max();

/// Whether reading it takes its text away from other readers.
bool is_pipe(const std::string& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode);
}

/// Gives `sink` the rows of `share`, numbered through all `paths`, and returns how many all are.
std::uint64_t read_rows(actors::rank_context& self, const std::vector<std::string>& paths,
                        const csv_request& columns, const actors::item_share& share,
                        const row_sink& sink) {
  std::uint64_t rows = 0;
  auto read = [&] {
    actors::phase reading = self.long_phase();
    for (const std::string& path : paths)
      for (csv_reader file{path, columns}; file.next(); ++rows)
        if (share.contains(rows)) {
          double value = file.value();
          sink(value, file.weight());
        }
  };
  app::require_success(self.world(), read, "reading events");
  return rows;
}

partition_kind choose_partition(const actors::communicator& world, const event_source& source) {
  auto pipe = std::ranges::find_if(source.paths, is_pipe);
  if (!source.partition) {
    bool has_pipe = world.all_reduce_value(pipe != source.paths.end(), actors::logical_or, "pipes");
    return has_pipe || std::ssize(source.paths) >= world.size() ? partition_kind::files
                                                                : partition_kind::rows;
  }
  auto check = [&] {
    if (pipe != source.paths.end() && source.partition != partition_kind::files)
      throw app::input_error{*pipe, "a pipe can be read only once, so it needs --partition files"};
  };
  app::require_success(world, check, "pipes");
  return *source.partition;
}

} // namespace

std::string_view name_of(partition_kind kind) {
  return kind == partition_kind::ranges ? "ranges"
         : kind == partition_kind::rows ? "rows"
                                        : "files";
}

partition_kind read_share(actors::rank_context& self, const event_source& source,
                          const row_sink& sink) {
  const actors::communicator& world = self.world();
  partition_kind kind = choose_partition(world, source);
  std::vector<std::string> own = actors::file_share(world, source.paths, "files");
  if (kind == partition_kind::files) {
    read_rows(self, own, source.columns, {0, any_number}, sink);
    return kind;
  }

  std::optional<std::uint64_t> counted;
  if (kind == partition_kind::ranges)
    counted =
        world.all_reduce_value(read_rows(self, own, source.columns, {}, sink), actors::sum, "rows");
  actors::item_share share =
      counted ? actors::contiguous_share(*counted, world.rank(), world.size())
              : actors::round_robin_share(any_number, world.rank(), world.size());
  std::uint64_t rows = read_rows(self, source.paths, source.columns, share, sink);
  std::uint64_t expected = counted ? *counted : world.broadcast_value(rows, 0, "rows");
  auto check = [&] {
    if (rows != expected)
      throw std::runtime_error{fmt::format("found {} rows where {} had been counted; the files are "
                                           "being written, or differ between hosts",
                                           rows, expected)};
  };
  app::require_success(world, check, "the same rows");
  return kind;
}

} // namespace fit
