#include "actors/overlap.hpp"

#include "patterns/chunk_streams.hpp"
#include "patterns/typed.hpp"

#include <fmt/format.h>

#include <numeric>

namespace actors {

namespace {

using namespace patterns;

void check_gather(const communicator& ranks, const buffer& mine, const buffer& all, counts rows) {
  auto refuse = [](const std::string& problem) {
    throw usage_error{"streamed_all_gather: " + problem};
  };
  if (!ranks || std::cmp_not_equal(rows.size(), ranks.size()))
    refuse(fmt::format("it needs one count for each of {} ranks, but has {}", ranks.size(),
                       rows.size()));
  std::size_t total = 0;
  bool overflows = false;
  for (std::size_t count : rows)
    overflows |= __builtin_add_overflow(total, count, &total);
  if (overflows || all.shape().empty() || all.shape().front() != total)
    refuse(fmt::format("the counts [{}] do not add up to the first axis of the output's [{}]",
                       fmt::join(rows, ", "), fmt::join(all.shape(), ", ")));
  if (std::size_t own = all.slice(0, rows[ranks.rank()]).size(); mine.size() != own)
    refuse(fmt::format("the input has {} elements, but needs {}", mine.size(), own));
}

/// One rank's part in the gathering.
struct gathering {
  void hand_over(const chunk& part) const {
    if (use && part.data.shape().front() > 0)
      use(part);
  }

  const chunk& from(int steps_back) const {
    return chunks[(ranks.rank() + ranks.size() - steps_back) % ranks.size()];
  }

  void by_broadcasts(device_context& device) const;
  void by_ring() const;

  const communicator& ranks;
  const chunk_work& use;
  call_info info;
  std::vector<chunk> chunks = {};
};

void gathering::by_broadcasts(device_context& device) const {
  // NCCL may write a root's output, and the work reads this rank's chunk meanwhile.
  const buffer& own = from(0).data;
  buffer echo = is_on_gpu(own) ? allocate_like(device, own, own.shape()) : own;
  std::vector<request> arrivals;
  for (const chunk& part : chunks)
    with_elements(part.data, part.source == ranks.rank() ? echo : part.data,
                  [&](auto in, auto out) {
                    arrivals.push_back(ranks.async().broadcast(in, out, part.source, info));
                  });
  hand_over(from(0));
  for (const chunk& part : chunks) {
    arrivals[part.source].wait_on(part.data.stream());
    if (part.source != ranks.rank())
      hand_over(part);
  }
  arrivals[ranks.rank()].wait_on(echo.stream());
}

// A chunk is passed on before the work on it starts, so that the next one travels meanwhile.
void gathering::by_ring() const {
  for (int step = 0; step < ranks.size(); ++step) {
    transfers group;
    if (step + 1 < ranks.size()) {
      add_send(group, from(step).data, (ranks.rank() + 1) % ranks.size());
      add_recv(group, from(step + 1).data, from(1).source);
    }
    request arrival = ranks.async().post(group, info);
    hand_over(from(step));
    arrival.wait_on(from(step + 1).data.stream());
  }
}

} // namespace

void streamed_all_gather(device_context& device, const communicator& ranks, const buffer& mine,
                         const buffer& all, counts rows, gather_route route, const chunk_work& use,
                         const call_info& info) {
  check_gather(ranks, mine, all, rows);
  std::vector<std::size_t> firsts(rows.size());
  std::exclusive_scan(rows.begin(), rows.end(), firsts.begin(), std::size_t{0});
  device.copy(mine, all.slice(firsts[ranks.rank()], rows[ranks.rank()]));
  ranks.barrier(fields_of("streamed_all_gather", all, info)
                    .add("shape", all.shape())
                    .add("rows", rows)
                    .add("route", route == gather_route::ring ? "ring" : "broadcasts"));

  chunk_streams::during(device, all, rows.size(), [&](chunk_streams& streams) {
    gathering gather{ranks, use, info};
    for (int source = 0; source < ranks.size(); ++source)
      gather.chunks.push_back(streams.cut(all, firsts[source], rows[source], source));
    if (route == gather_route::ring)
      gather.by_ring();
    else
      gather.by_broadcasts(device);
  });
}

} // namespace actors
