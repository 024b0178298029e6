#include "actors/group.hpp"

#include "job/dispatcher.hpp"

#include <thread>

namespace actors {

struct group::parts {
  explicit parts(const detail::settings& chosen)
      : size(chosen.ranks), queue({.start_job = [chosen] { return detail::start_job(chosen); }}) {
    queue.start();
    server = detail::or_cannot_start([this] {
      return std::jthread{[this] {
        queue.serve();
        queue.await_stragglers();
      }};
    });
  }

  parts(const parts&) = delete;
  parts& operator=(const parts&) = delete;
  ~parts() { queue.stop(); }

  int size;
  detail::dispatcher queue;
  std::jthread server;
};

group::group(const options& settings)
    : parts_(std::make_unique<parts>(detail::resolve(settings))) {}
group::group(group&& other) noexcept = default;
group& group::operator=(group&& other) noexcept = default;
group::~group() = default;

group::parts& group::living() const {
  if (!parts_)
    throw usage_error{"the group has been moved from"};
  return *parts_;
}

int group::size() const {
  return living().size;
}

void group::cancel() {
  living().queue.stop();
}

void group::enqueue(std::unique_ptr<detail::assignment> queued) {
  living().queue.submit(std::move(queued));
}

std::exception_ptr detail::make_cancelled_error() {
  return exception_for(verdict::cancellation());
}

} // namespace actors
