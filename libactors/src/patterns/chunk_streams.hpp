#pragma once

#include "actors/overlap.hpp"

#include <functional>
#include <vector>

namespace actors::patterns {

/// Gives the chunks of one call their streams. They start after the work that is on the whole's
/// stream, and later work there follows them. For host memory it does nothing.
class chunk_streams {
public:
  /// Calls `body` with the streams for at most `chunks` chunks of buffers like `whole`.
  static void during(device_context& device, const buffer& whole, std::size_t chunks,
                     const std::function<void(chunk_streams&)>& body);

  /// The `count` entries of `whole` from `first` on, on the next stream.
  chunk cut(const buffer& whole, std::size_t first, std::size_t count, int source);

private:
  std::vector<stream_handle> streams_;
  std::size_t next_ = 0;
};

} // namespace actors::patterns
