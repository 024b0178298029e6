#include "patterns/chunk_streams.hpp"

#include "patterns/typed.hpp"

#include <algorithm>

namespace actors::patterns {

void chunk_streams::during(device_context& device, const buffer& whole, std::size_t chunks,
                           const std::function<void(chunk_streams&)>& body) {
  constexpr std::size_t most_streams = 16;
  chunk_streams made;
  if (is_on_gpu(whole))
    for (std::size_t number = 1; number <= std::min(chunks, most_streams); ++number)
      device.order(made.streams_.emplace_back(device.stream(number)), whole.stream());
  auto join = [&] {
    for (stream_handle stream : made.streams_)
      device.order(whole.stream(), stream);
  };
  try {
    body(made);
  } catch (...) {
    // The rank may go on, and the pool must not reuse memory that the chunks' work still touches.
    join();
    throw;
  }
  join();
}

chunk chunk_streams::cut(const buffer& whole, std::size_t first, std::size_t count, int source) {
  buffer part = whole.slice(first, count);
  if (!streams_.empty()) {
    stream_handle stream = streams_[next_++ % streams_.size()];
    with_type(part.type(), [&]<class T>(T) {
      part = buffer::view(part.device<T>().on(stream)).reshape(part.shape());
    });
  }
  return {source, first, std::move(part)};
}

} // namespace actors::patterns
