#pragma once

#include "engine/scratch_file.hpp"

#include <actors/device.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace fit {

enum class weighting : std::uint8_t { none, per_event };

/// One rank's events in its precision: in memory while they fit its budget, and otherwise in a
/// scratch file from which they are streamed. Either way they come back in the order given.
class event_store {
public:
  event_store(actors::device_context& device, weighting weights);

  void add(double position, double weight);

  /// Ends the adding, and plans the chunks if the events are streamed.
  void seal();

  /// Calls `visit(position, weight)` for each event.
  template <class Visitor>
  void for_each(Visitor visit) {
    for_each_block([&](const actors::buffer& block) {
      if (precision() == actors::element_kind::f32)
        visit_block(block.host<float>(), visit);
      else
        visit_block(block.host<double>(), visit);
    });
  }

  actors::element_kind precision() const { return device_.precision(); }
  bool is_weighted() const { return numbers_per_event_ == 2; }
  std::uint64_t size() const { return size_; }
  std::uint64_t size_bytes() const { return size_ * event_bytes_; }

  /// How many chunks each pass reads from the scratch file, or 0 if the events are in memory.
  std::uint64_t chunks() const { return chunks_; }

private:
  template <class Real, class Visitor>
  void visit_block(std::span<Real> numbers, Visitor& visit) const {
    for (std::size_t at = 0; at < numbers.size(); at += numbers_per_event_)
      visit(numbers[at], is_weighted() ? numbers[at + 1] : Real{1});
  }

  void for_each_block(const std::function<void(const actors::buffer&)>& visit);
  void make_room();
  void allocate(std::uint64_t events);
  void spill();
  std::span<std::byte> bytes_of(const actors::buffer& block) const;

  actors::device_context& device_;
  std::size_t numbers_per_event_;
  std::size_t event_bytes_;
  /// Each has a row for each event.
  std::vector<actors::buffer> blocks_;
  std::size_t in_last_block_ = 0;
  std::uint64_t size_ = 0;
  std::optional<scratch_file> file_;
  std::uint64_t chunks_ = 0;
};

} // namespace fit
