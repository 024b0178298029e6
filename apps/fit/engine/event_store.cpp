#include "engine/event_store.hpp"

#include <algorithm>

namespace fit {

namespace {

constexpr std::uint64_t block_events = 65536;

} // namespace

event_store::event_store(actors::device_context& device, weighting weights)
    : device_{device}, numbers_per_event_{weights == weighting::none ? 1U : 2U},
      event_bytes_{numbers_per_event_ *
                   (precision() == actors::element_kind::f32 ? sizeof(float) : sizeof(double))} {}

void event_store::add(double position, double weight) {
  if (blocks_.empty() || in_last_block_ == blocks_.back().shape().front())
    make_room();
  auto put = [&]<class Real>(std::span<Real> numbers) {
    numbers[in_last_block_ * numbers_per_event_] = static_cast<Real>(position);
    if (is_weighted())
      numbers[in_last_block_ * 2 + 1] = static_cast<Real>(weight);
  };
  if (precision() == actors::element_kind::f32)
    put(blocks_.back().host<float>());
  else
    put(blocks_.back().host<double>());
  ++in_last_block_;
  ++size_;
}

void event_store::seal() {
  if (!blocks_.empty())
    blocks_.back() = blocks_.back().slice(0, in_last_block_);
  if (!file_)
    return;
  spill();
  actors::chunk_plan plan =
      device_.plan({.name = "events", .items = size_, .bytes_per_item = event_bytes_});
  allocate(plan.chunk_items);
  chunks_ = plan.chunks;
}

void event_store::for_each_block(const std::function<void(const actors::buffer&)>& visit) {
  if (!file_) {
    std::ranges::for_each(blocks_, visit);
    return;
  }
  file_->rewind();
  for (std::uint64_t left = size_; left > 0;) {
    std::uint64_t events = std::min<std::uint64_t>(left, blocks_.front().shape().front());
    actors::buffer chunk = blocks_.front().slice(0, events);
    file_->read(bytes_of(chunk));
    visit(chunk);
    left -= events;
  }
}

void event_store::make_room() {
  auto room = [&] {
    actors::memory_usage usage = device_.usage();
    return (usage.limit - usage.used) / event_bytes_;
  };
  if (room() == 0 && !blocks_.empty())
    spill();
  // Where not even one event fits, the library's refusal gives the figures.
  allocate(std::clamp<std::uint64_t>(room(), 1, block_events));
}

void event_store::allocate(std::uint64_t events) {
  blocks_.push_back(device_.allocate(precision(), {events, numbers_per_event_}));
  in_last_block_ = 0;
}

void event_store::spill() {
  if (!file_)
    file_.emplace();
  for (const actors::buffer& block : blocks_)
    file_->append(bytes_of(block));
  blocks_.clear();
}

std::span<std::byte> event_store::bytes_of(const actors::buffer& block) const {
  if (precision() == actors::element_kind::f32)
    return std::as_writable_bytes(block.host<float>());
  return std::as_writable_bytes(block.host<double>());
}

} // namespace fit
