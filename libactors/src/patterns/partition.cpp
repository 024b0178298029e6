#include "actors/partition.hpp"

#include "actors/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

#include <sys/stat.h>

namespace actors {

namespace {

std::uint64_t count_of_share(std::uint64_t items, int rank, int ranks) {
  if (rank < 0 || rank >= ranks)
    throw usage_error{fmt::format("there is no share for rank {} among {} ranks", rank, ranks)};
  return items / ranks + (static_cast<std::uint64_t>(rank) < items % ranks ? 1 : 0);
}

std::uint64_t size_of_file(const std::string& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) ? facts.st_size : 0;
}

/// From the largest file down, each goes to the rank with the fewest bytes, then the fewest files.
std::vector<int> owners_of_files(const std::vector<std::string>& paths, int ranks) {
  std::multimap<std::uint64_t, std::size_t, std::greater<>> largest_first;
  for (std::size_t index = 0; index < paths.size(); ++index)
    largest_first.emplace(size_of_file(paths[index]), index);

  using load = std::tuple<std::uint64_t, std::size_t, int>;
  std::priority_queue<load, std::vector<load>, std::greater<>> lightest;
  for (int rank = 0; rank < ranks; ++rank)
    lightest.emplace(0, 0, rank);

  std::vector<int> owners(paths.size());
  for (auto [size, index] : largest_first) {
    auto [bytes, files, rank] = lightest.top();
    lightest.pop();
    lightest.emplace(bytes + size, files + 1, rank);
    owners[index] = rank;
  }
  return owners;
}

} // namespace

item_share contiguous_share(std::uint64_t items, int rank, int ranks) {
  std::uint64_t count = count_of_share(items, rank, ranks);
  return {items / ranks * rank + std::min<std::uint64_t>(rank, items % ranks), count, 1};
}

item_share round_robin_share(std::uint64_t items, int rank, int ranks) {
  return {static_cast<std::uint64_t>(rank), count_of_share(items, rank, ranks),
          static_cast<std::uint64_t>(ranks)};
}

std::vector<std::string> file_share(const communicator& ranks,
                                    const std::vector<std::string>& paths, const call_info& info) {
  std::string list;
  for (const std::string& path : paths)
    list.append(path).push_back('\0');
  ranks.check_same(list, info);

  std::vector<int> owners =
      ranks.rank() == 0 ? owners_of_files(paths, ranks.size()) : std::vector<int>(paths.size());
  ranks.broadcast(owners, 0, info);
  std::vector<std::string> own;
  for (std::size_t index = 0; index < paths.size(); ++index)
    if (owners[index] == ranks.rank())
      own.push_back(paths[index]);
  return own;
}

} // namespace actors
