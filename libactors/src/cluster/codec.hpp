#pragma once

#include "cluster/messages.hpp"

#include <map>
#include <set>

namespace actors::detail {

/// Keeps a verdict one object in a process, however often and by whatever way it arrives.
class verdict_registry {
public:
  /// Is shown each verdict that is new to this process, before anything else is.
  using greeter = std::function<void(verdict&)>;

  explicit verdict_registry(int process) : last_id_(static_cast<std::uint64_t>(process) << 32U) {}

  std::uint64_t id_of(const std::shared_ptr<const verdict>& outcome);

  /// The verdict `id`; null if that is unknown.
  std::shared_ptr<const verdict> find(std::uint64_t id) const;
  void add(std::uint64_t id, verdict arrived);

  greeter on_arrival;

private:
  std::uint64_t last_id_;
  std::map<std::uint64_t, std::shared_ptr<const verdict>> verdicts_;
};

/// The lists of ranks that have crossed a connection one way, by communicator. Every position names
/// its communicators' members, which would otherwise make a survey quadratic.
struct rank_lists {
  std::map<communicator_id, std::shared_ptr<const communicator_info>> communicators;
  std::map<communicator_id, shared_shrink> shrinks;
  std::size_t weight = 0;
};

/// What has crossed a connection, and need not again.
struct shared_objects {
  std::set<std::uint64_t> verdicts;
  rank_lists sent;
  rank_lists received;
};

/// Turns the messages of one connection into bytes and back, in their order.
/// Numbers go as their bytes, since CAF 0.17 would spoil an infinite time.
class codec {
public:
  explicit codec(verdict_registry& verdicts) : verdicts_(verdicts) {}

  std::string encode(const control_message& message);

  /// Throws `error` if `bytes` are not one whole message.
  control_message decode(std::string_view bytes);

  static std::string encode_profile(const profile& facts);
  static profile decode_profile(std::string_view bytes);

private:
  verdict_registry& verdicts_;
  shared_objects shared_;
};

} // namespace actors::detail
