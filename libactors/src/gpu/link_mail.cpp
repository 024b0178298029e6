#include "gpu/link_mail.hpp"

#include "gpu/op_queue.hpp"

namespace actors::detail {

namespace {

/// A round of a staged reduction needs two.
constexpr int most_uncredited = 4;

/// A stop is not a message.
constexpr std::chrono::milliseconds stop_interval{10};

} // namespace

template <class Condition>
std::unique_lock<std::mutex> link_mail::await(Condition is_met) {
  std::unique_lock lock{mutex_};
  do
    ops_.require_running();
  while (!changed_.wait_for(lock, stop_interval, is_met));
  return lock;
}

void link_mail::deliver(gpu_message message) {
  std::scoped_lock lock{mutex_};
  if (auto* hello = std::get_if<gpu_message::hello>(&message.content))
    hellos_[hello->members].insert_or_assign(message.from, *hello);
  else if (auto* welcome = std::get_if<gpu_message::welcome>(&message.content))
    welcomes_.insert_or_assign(welcome->members, *welcome);
  else if (auto* chunk = std::get_if<gpu_message::chunk>(&message.content))
    chunks_[{chunk->link, message.from}].arrived.push_back(std::move(chunk->bytes));
  else if (auto* credit = std::get_if<gpu_message::credit>(&message.content))
    --chunks_[{credit->link, message.from}].uncredited;
  has_news_ = true;
  changed_.notify_one();
}

void link_mail::send(int to, gpu_message message) {
  ops_.require_running();
  if (to == setup_.world_rank)
    deliver(std::move(message));
  else
    setup_.hooks.post(to, std::move(message));
}

std::vector<gpu_message::hello> link_mail::await_hellos(const std::vector<int>& members) {
  auto lock = await([&] { return hellos_[members].size() == members.size(); });
  auto arrived = hellos_.extract(members);
  std::vector<gpu_message::hello> all;
  all.reserve(members.size());
  for (int member : members)
    all.push_back(std::move(arrived.mapped().at(member)));
  return all;
}

gpu_message::welcome link_mail::await_welcome(const std::vector<int>& members) {
  auto lock = await([&] { return welcomes_.contains(members); });
  return std::move(welcomes_.extract(members).mapped());
}

bool link_mail::has_room(address to) {
  std::scoped_lock lock{mutex_};
  return chunks_[to].uncredited < most_uncredited;
}

bool link_mail::has_chunk(address from) {
  std::scoped_lock lock{mutex_};
  return !chunks_[from].arrived.empty();
}

void link_mail::send_chunk(address to, std::vector<std::byte> bytes) {
  auto lock = await([&] { return chunks_[to].uncredited < most_uncredited; });
  ++chunks_[to].uncredited;
  lock.unlock();
  send(to.world_rank, {setup_.world_rank, gpu_message::chunk{to.link, std::move(bytes)}});
}

std::vector<std::byte> link_mail::take_chunk(address from) {
  auto lock = await([&] { return !chunks_[from].arrived.empty(); });
  std::vector<std::byte> bytes = std::move(chunks_[from].arrived.front());
  chunks_[from].arrived.pop_front();
  lock.unlock();
  send(from.world_rank, {setup_.world_rank, gpu_message::credit{from.link}});
  return bytes;
}

void link_mail::await_credits() {
  await([&] {
    return std::ranges::all_of(chunks_, [](auto& each) { return each.second.uncredited <= 0; });
  });
}

void link_mail::await_news() {
  await([&] { return std::exchange(has_news_, false); });
}

} // namespace actors::detail
