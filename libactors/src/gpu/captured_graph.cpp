#include "gpu/captured_graph.hpp"

#include "actors/device.hpp"

namespace actors::detail {

captured_graph::captured_graph(std::shared_ptr<device_state> device,
                               std::shared_ptr<const std::vector<int>> members)
    : device_(std::move(device)), gpu_(device_->take_gpu()), members_(std::move(members)),
      stream_(device_->stream(0)) {}

void captured_graph::open() {
  std::scoped_lock lock{mutex_};
  gpu_->begin_capture(stream_);
  is_open_ = true;
  device_->keep_blocks_in(&blocks_);
}

void captured_graph::end_part() {
  last_call_ = {};
  executable_graph part = gpu_->end_capture(stream_);
  if (!is_discarded_)
    steps_.push_back({std::move(part)});
}

void captured_graph::close() {
  std::scoped_lock lock{mutex_};
  device_->keep_blocks_in(nullptr);
  if (std::exchange(is_open_, false))
    end_part();
}

// The queue's own stream may have been drawn into the capture, which can end only once that has
// joined.
void captured_graph::cancel() noexcept {
  discard();
  try {
    follow_calls(stream_);
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
  }
  try {
    close();
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
    // What has gone wrong is already on its way to the caller.
  }
}

bool captured_graph::is_open() const {
  std::scoped_lock lock{mutex_};
  return is_open_;
}

std::size_t captured_graph::cut(std::span<const stream_handle> streams) {
  follow_calls(stream_);
  for (stream_handle each : streams)
    if (each != stream_)
      stream_mark{gpu_, each}.hold_back(stream_);
  std::unique_lock lock{mutex_};
  is_open_ = false;
  end_part();
  gpu_->begin_capture(stream_);
  is_open_ = true;
  std::size_t number = cuts_++;
  lock.unlock();
  for (stream_handle each : streams)
    draw_in(each);
  return number;
}

std::size_t captured_graph::current_step() const {
  std::scoped_lock lock{mutex_};
  return cuts_;
}

void captured_graph::draw_in(stream_handle stream) const {
  if (stream != stream_)
    stream_mark{gpu_, stream_}.hold_back(stream);
}

bool captured_graph::has_own_steps() const {
  return current_step() > 0;
}

bool captured_graph::keeps_calls_apart() const {
  std::scoped_lock lock{mutex_};
  return keeps_calls_apart_;
}

void captured_graph::keep_calls_apart() {
  std::scoped_lock lock{mutex_};
  keeps_calls_apart_ = true;
}

void captured_graph::discard() {
  std::scoped_lock lock{mutex_};
  is_discarded_ = true;
  steps_.clear();
}

void captured_graph::follow_calls(stream_handle stream) const {
  std::scoped_lock lock{mutex_};
  if (last_call_)
    last_call_.hold_back(stream);
}

void captured_graph::lead_calls(stream_handle stream) {
  std::scoped_lock lock{mutex_};
  last_call_ = {gpu_, stream};
}

void captured_graph::add_to_step(std::size_t number, std::shared_ptr<const device_op> op) {
  std::scoped_lock lock{mutex_};
  if (!is_discarded_)
    steps_.at(number).call.push_back(std::move(op));
}

// Once it is closed, only the holder of the turn discards it, or the abort that waits for the turn.
void captured_graph::launch(stream_handle stream,
                            const std::function<void(const device_op&)>& run) const {
  if (std::scoped_lock lock{mutex_}; is_discarded_)
    throw device_error{"a verdict has ended this graph; capture it again after the shrink"};
  for (const step& each : steps_) {
    gpu_->launch(each.part, stream);
    for (const std::shared_ptr<const device_op>& op : each.call)
      run(*op);
  }
}

} // namespace actors::detail
