#pragma once

#include "device/back_end.hpp"

#include <actors/actors.hpp>

#include <algorithm>
#include <cstdint>
#include <span>

namespace pauli {

/// The address of a buffer's elements of type `Element`, for a pass that sees them as `T`.
template <class T, class Element = T>
T* address_of(const actors::buffer& data) {
  return reinterpret_cast<T*>(data.as<Element>().data());
}

/// Runs passes in the order of a rank's first stream, which is also that of its buffers.
class pass_queue {
public:
  pass_queue(actors::device_context& device, const back_end& system)
      : device_{device}, system_{system}, stream_{device.stream()},
        most_workers_{system.prepare(device.index(), stream_)} {}

  actors::device_context& device() const { return device_; }

  /// `items` need only be an estimate of how many workers will find something to do.
  void run(const any_pass& pass, std::uint32_t items) const {
    system_.launch(pass, std::clamp(items, 1U, most_workers_), stream_);
  }

  /// Bytes that hold a `Record` with all its members zero.
  template <class Record>
  actors::buffer allocate_record() const {
    return device_.full<std::uint8_t>({sizeof(Record)}, 0);
  }

  /// Waits for the passes so far, and copies such a record to the host.
  template <class Record>
  Record read_record(const actors::buffer& bytes) const {
    Record copy;
    device_.copy(bytes, actors::buffer::view(
                            std::span{reinterpret_cast<std::uint8_t*>(&copy), sizeof copy}));
    return copy;
  }

private:
  actors::device_context& device_;
  const back_end& system_;
  actors::stream_handle stream_;
  std::uint32_t most_workers_;
};

} // namespace pauli
