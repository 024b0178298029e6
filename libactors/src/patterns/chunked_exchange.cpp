// The ranks first tell each other the lengths. Round k then carries the k-th chunk of every parcel
// that has one, and a few rounds are under way while the oldest is worked on.

#include "actors/overlap.hpp"

#include "patterns/chunk_streams.hpp"
#include "patterns/typed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace actors {

namespace {

using namespace patterns;

constexpr std::size_t rounds_in_flight = 4;

void check_parcels(const communicator& ranks, const std::vector<buffer>& parcels,
                   std::size_t chunk_size) {
  if (!ranks || std::cmp_not_equal(parcels.size(), ranks.size()))
    throw usage_error{
        fmt::format("chunked_exchange: it needs one parcel for each of {} ranks, but has {}",
                    ranks.size(), parcels.size())};
  for (const buffer& parcel : parcels)
    if (parcel.type() != parcels.front().type() || is_on_gpu(parcel) != is_on_gpu(parcels.front()))
      throw usage_error{"chunked_exchange: the parcels differ in element type or memory"};
  if (chunk_size == 0)
    throw usage_error{"chunked_exchange: a chunk needs at least one element"};
}

struct exchange_round {
  std::vector<chunk> chunks;
  request arrival;
};

struct exchanging {
  exchange_round start(std::size_t first, chunk_streams& streams) const {
    exchange_round round;
    transfers group;
    auto length_in = [&](const buffer& parcel) {
      return first < parcel.size() ? std::min(chunk_size, parcel.size() - first) : 0;
    };
    // This rank's own chunk comes first, since it needs no wait.
    for (int step = 0; step < ranks.size(); ++step) {
      int peer = (ranks.rank() + step) % ranks.size();
      if (std::size_t length = length_in(parcels[peer]); length > 0 && step > 0)
        add_send(group, flat(parcels[peer]).slice(first, length), peer);
      if (std::size_t length = length_in(received[peer]); length > 0) {
        round.chunks.push_back(streams.cut(received[peer], first, length, peer));
        if (step > 0)
          add_recv(group, received[peer].slice(first, length), peer);
      }
    }
    round.arrival = ranks.async().post(group, info);
    return round;
  }

  const communicator& ranks;
  const std::vector<buffer>& parcels;
  const std::vector<buffer>& received;
  std::size_t chunk_size;
  call_info info;
};

} // namespace

std::vector<buffer> chunked_exchange(device_context& device, const communicator& ranks,
                                     const std::vector<buffer>& parcels, std::size_t chunk_size,
                                     const chunk_work& use, const call_info& info) {
  check_parcels(ranks, parcels, chunk_size);
  std::vector<std::size_t> sent(parcels.size());
  std::vector<std::size_t> lengths(parcels.size());
  std::ranges::transform(parcels, sent.begin(), &buffer::size);
  ranks.all_to_all(
      sent, lengths,
      fields_of("chunked_exchange", parcels.front(), info).add("chunk size", chunk_size));

  std::vector<buffer> received;
  received.reserve(lengths.size());
  for (std::size_t length : lengths)
    received.push_back(allocate_like(device, parcels.front(), {length}));
  const buffer& own = received[ranks.rank()];
  device.copy(parcels[ranks.rank()], own);

  std::size_t longest = std::max(std::ranges::max(sent), std::ranges::max(lengths));
  std::size_t rounds = longest == 0 ? 0 : (longest - 1) / chunk_size + 1;
  chunk_streams::during(device, own, rounds * parcels.size(), [&](chunk_streams& streams) {
    exchanging exchange{ranks, parcels, received, chunk_size, info};
    std::deque<exchange_round> in_flight;
    for (std::size_t started = 0; started < rounds || !in_flight.empty(); in_flight.pop_front()) {
      while (started < rounds && in_flight.size() < rounds_in_flight)
        in_flight.push_back(exchange.start(started++ * chunk_size, streams));
      for (const chunk& part : in_flight.front().chunks) {
        if (part.source != ranks.rank())
          in_flight.front().arrival.wait_on(part.data.stream());
        if (use)
          use(part);
      }
      in_flight.front().arrival.wait_on(own.stream());
    }
  });
  if (is_on_gpu(own))
    for (const buffer& parcel : parcels)
      device.order(parcel.stream(), own.stream());
  return received;
}

} // namespace actors
