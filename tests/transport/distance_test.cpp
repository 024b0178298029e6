#include "transport/direct.hpp"

#include <doctest/doctest.h>

#include <numeric>

namespace distances {
namespace {

using namespace actors::detail;

std::vector<std::uint8_t> counting(std::size_t length, std::uint8_t first) {
  std::vector<std::uint8_t> bytes(length);
  std::iota(bytes.begin(), bytes.end(), first);
  return bytes;
}

std::byte* start_of(std::vector<std::uint8_t>& bytes) {
  return reinterpret_cast<std::byte*>(bytes.data());
}

TEST_CASE("a streamed copy writes just its bytes, at any alignment") {
  std::vector<std::uint8_t> from = counting(300, 1);
  for (std::size_t offset = 0; offset < 70; ++offset) {
    for (std::size_t length : {0, 1, 63, 64, 65, 200}) {
      std::vector<std::uint8_t> to(300);
      std::vector<std::uint8_t> expected(300);
      std::copy_n(from.data() + 3, length, expected.data() + offset);
      stream_bytes(start_of(to) + offset, start_of(from) + 3, length);
      REQUIRE(to == expected);
    }
  }
}

TEST_CASE("a settled distance outlasts one odd measurement, but not two") {
  distance_gauge gauge;
  CHECK_FALSE(gauge.is_far());
  for (bool settled : {true, false}) {
    for (int time = 0; time < 5; ++time)
      gauge.vote(settled);
    gauge.vote(!settled);
    CHECK(gauge.is_far() == settled);
    gauge.vote(!settled);
    CHECK(gauge.is_far() != settled);
  }
}

TEST_CASE("senders fill the outputs alike, whether their receivers are near or far") {
  constexpr std::size_t part = 3 * tuning::streaming_bytes + 5;
  std::array inputs{counting(2 * part, 0), counting(2 * part, 100)};
  std::array outputs{counting(2 * part, 7), counting(2 * part, 7)};
  std::array<peer_buffers, 2> shown{};
  for (int rank : {0, 1})
    shown.at(rank) = {start_of(inputs.at(rank)), start_of(outputs.at(rank)), nullptr, nullptr};
  call made;
  made.args = {.what = operation::all_to_all, .type = &type_of<std::uint8_t>};
  made.count = part;
  std::array<distance_gauge, 2> gauges;
  gauges[1].vote(true);
  for (int rank : {0, 1})
    for (std::size_t step : {0, 1})
      perform_as_sender(made, rank, {shown.data(), sizeof(peer_buffers), 2}, {step, 2}, gauges);
  for (int to : {0, 1})
    for (int from : {0, 1})
      CHECK(std::ranges::equal(std::span{outputs.at(to)}.subspan(from * part, part),
                               std::span{inputs.at(from)}.subspan(to * part, part)));
}

} // namespace
} // namespace distances
