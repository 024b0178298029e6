#include "actors/overlap.hpp"

#include "patterns/chunk_streams.hpp"
#include "patterns/typed.hpp"

#include <algorithm>
#include <deque>

namespace actors {

void chunked_all_reduce(device_context& device, const communicator& ranks, const buffer& data,
                        reduce_op op, std::size_t chunk_rows, const chunk_work& fill,
                        const chunk_work& use, const call_info& info) {
  using namespace patterns;
  constexpr std::size_t most_in_flight = 16;
  if (data.shape().empty())
    throw usage_error{"chunked_all_reduce: a scalar has no rows"};
  if (chunk_rows == 0)
    throw usage_error{"chunked_all_reduce: a chunk needs at least one row"};
  checked_fields fields = fields_of("chunked_all_reduce", data, info)
                              .add("shape", data.shape())
                              .add("chunk rows", chunk_rows);
  std::size_t rows = data.shape().front();
  if (rows == 0)
    ranks.barrier(fields);

  std::size_t chunks = rows == 0 ? 0 : (rows - 1) / chunk_rows + 1;
  chunk_streams::during(device, data, chunks, [&](chunk_streams& streams) {
    std::deque<std::pair<chunk, request>> in_flight;
    auto finish_oldest = [&] {
      auto& [part, combined] = in_flight.front();
      combined.wait_on(part.data.stream());
      if (use)
        use(part);
      in_flight.pop_front();
    };
    for (std::size_t number = 0; number < chunks; ++number) {
      if (in_flight.size() == most_in_flight)
        finish_oldest();
      std::size_t first = number * chunk_rows;
      chunk part = streams.cut(data, first, std::min(chunk_rows, rows - first), no_rank);
      if (fill)
        fill(part);
      with_elements(part.data, part.data, [&](auto in, auto out) {
        in_flight.emplace_back(part, ranks.async().all_reduce(in, out, op, fields));
      });
    }
    while (!in_flight.empty())
      finish_oldest();
  });
}

} // namespace actors
