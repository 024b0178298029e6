#include "cluster/codec.hpp"

#include "cluster/fields.hpp"

#include <cstring>

namespace actors::detail {

namespace {

template <class T>
concept plain = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, seconds> ||
                std::is_same_v<T, std::array<char, 128>>;

template <class T>
concept has_fields = requires(T& whole) { fields_of(whole); };

/// How a shared object goes.
enum class reference : std::uint8_t { none, id, whole };

template <class T>
concept rank_list_holder = std::is_same_v<T, communicator_info> || std::is_same_v<T, shrink_result>;

communicator_id id_of(const communicator_info& info) {
  return info.id;
}

communicator_id id_of(const shrink_result& outcome) {
  return outcome.shrink_communicator;
}

template <rank_list_holder T>
auto& known_of(rank_lists& lists) {
  if constexpr (std::is_same_v<T, shrink_result>)
    return lists.shrinks;
  else
    return lists.communicators;
}

/// Both ends of a connection forget at the same points.
template <rank_list_holder T>
void remember(rank_lists& lists, const std::shared_ptr<const T>& holder) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  if (lists.weight > most_bytes)
    lists = {};
  lists.weight += sizeof(T) + holder->ranks.size() * sizeof(int);
  known_of<T>(lists).insert_or_assign(id_of(*holder), holder);
}

class encoder {
public:
  encoder(verdict_registry& verdicts, shared_objects& shared)
      : verdicts_(verdicts), shared_(shared) {}

  std::string bytes;
  /// All processes repeat a conclusion to each other, long after they have had its verdict.
  bool omits_histories = false;

  template <class T>
  void put(const T& value) {
    if constexpr (plain<T>)
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    else if constexpr (has_fields<T>)
      std::apply([this](const auto&... field) { (put(field), ...); }, fields_of(value));
    else if constexpr (std::ranges::range<T>)
      put_range(value);
    else
      static_assert(std::is_empty_v<T>);
  }

private:
  template <class Range>
  void put_range(const Range& all) {
    put(std::uint64_t{all.size()});
    if constexpr (sizeof(std::ranges::range_value_t<Range>) == 1)
      bytes.append(reinterpret_cast<const char*>(all.data()), all.size());
    else
      for (const auto& each : all)
        put(each);
  }

public:
  template <class Key, class Value>
  void put(const std::pair<Key, Value>& entry) {
    put(entry.first);
    put(entry.second);
  }

  template <class T>
  void put(const std::optional<T>& maybe) {
    put(maybe.has_value());
    if (maybe)
      put(*maybe);
  }

  template <class... Kinds>
  void put(const std::variant<Kinds...>& one) {
    put(static_cast<std::uint8_t>(one.index()));
    std::visit([this](const auto& each) { put(each); }, one);
  }

  template <rank_list_holder T>
  void put(const std::shared_ptr<const T>& holder) {
    if (!holder) {
      put(reference::none);
      return;
    }
    auto& sent = known_of<T>(shared_.sent);
    auto known = sent.find(id_of(*holder));
    if (known != sent.end() &&
        (known->second == holder || fields_of(*known->second) == fields_of(*holder))) {
      put(reference::id);
      put(known->first);
    } else {
      put(reference::whole);
      put(*holder);
      remember(shared_.sent, holder);
    }
  }

  void put(const std::shared_ptr<const verdict>& outcome) {
    if (!outcome) {
      put(reference::none);
      return;
    }
    std::uint64_t id = verdicts_.id_of(outcome);
    bool is_new = shared_.verdicts.insert(id).second;
    put(is_new ? reference::whole : reference::id);
    put(id);
    if (is_new) {
      put(*outcome);
      put(std::span{outcome->histories}.first(omits_histories ? 0 : outcome->histories.size()));
    }
  }

  void put(const owned_packet& packet) {
    put(packet.from);
    put(packet.head);
    if (packet.parcel)
      put(packet.parcel_type->bytes(packet.parcel.get(), 0));
    else
      put(packet.payload);
  }

  void put(const gpu_message::aborting& notice) { put(verdict::in(notice.verdict)); }

private:
  verdict_registry& verdicts_;
  shared_objects& shared_;
};

// Nothing is allocated on a length's word alone, and no type holds itself, so a message takes time,
// memory and depth only in proportion to its bytes.
class decoder {
public:
  decoder(std::string_view bytes, verdict_registry& verdicts, shared_objects& shared)
      : rest_(bytes), verdicts_(verdicts), shared_(shared) {}

  template <class T>
  T whole() {
    auto value = next<T>();
    require(rest_.empty());
    return value;
  }

private:
  static void require(bool is_sound) {
    if (!is_sound)
      throw error{"a damaged control message"};
  }

  std::string_view take(std::uint64_t length) {
    require(length <= rest_.size());
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  template <class T>
  void get(T& value) {
    if constexpr (plain<T>)
      std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
    else if constexpr (has_fields<T>)
      std::apply([this](auto&... field) { (get(field), ...); }, fields_of(value));
    else
      static_assert(std::is_empty_v<T>);
  }

  void get(bool& flag) { flag = next<std::uint8_t>() != 0; }
  void get(std::string& text) { text = take(next<std::uint64_t>()); }

  void get(std::vector<std::byte>& payload) {
    auto bytes = std::as_bytes(std::span{take(next<std::uint64_t>())});
    payload.assign(bytes.begin(), bytes.end());
  }

  template <class T>
  void get(std::vector<T>& all) {
    for (auto left = next<std::uint64_t>(); left > 0; --left)
      get(all.emplace_back());
  }

  template <class Key, class Value>
  void get(std::map<Key, Value>& all) {
    for (auto left = next<std::uint64_t>(); left > 0; --left)
      get(all[next<Key>()]);
  }

  template <class T>
  void get(std::optional<T>& maybe) {
    if (next<bool>())
      get(maybe.emplace(T{}));
  }

  template <class... Kinds>
  void get(std::variant<Kinds...>& one) {
    std::size_t wanted = next<std::uint8_t>();
    std::size_t index = 0;
    require(wanted < sizeof...(Kinds));
    ((index++ == wanted ? get(one.template emplace<Kinds>(Kinds{})) : void()), ...);
  }

  template <rank_list_holder T>
  void get(std::shared_ptr<const T>& holder) {
    auto form = next<reference>();
    if (form == reference::whole) {
      holder = std::make_shared<T>(next<T>());
      remember(shared_.received, holder);
    } else if (form != reference::none || std::is_same_v<T, communicator_info>) {
      auto& received = known_of<T>(shared_.received);
      auto known = received.find(next<communicator_id>());
      require(known != received.end());
      holder = known->second;
    }
  }

  void get(std::shared_ptr<const verdict>& outcome) {
    auto form = next<reference>();
    if (form == reference::none)
      return;
    auto id = next<std::uint64_t>();
    if (form == reference::whole) {
      auto arrived = next<verdict>();
      get(arrived.histories);
      require(arrived.is_cancellation() || !arrived.disputes.empty());
      verdicts_.add(id, std::move(arrived));
      shared_.verdicts.insert(id);
    }
    outcome = verdicts_.find(id);
    require(outcome != nullptr);
  }

  void get(owned_packet& packet) {
    get(packet.from);
    get(packet.head);
    get(packet.payload);
  }

  void get(gpu_message::aborting& notice) {
    auto cause = next<std::shared_ptr<const verdict>>();
    notice.verdict = exception_for(cause ? cause : verdict::cancellation());
  }

  std::string_view rest_;
  verdict_registry& verdicts_;
  shared_objects& shared_;
};

} // namespace

std::uint64_t verdict_registry::id_of(const std::shared_ptr<const verdict>& outcome) {
  for (const auto& [id, each] : verdicts_)
    if (each == outcome)
      return id;
  verdicts_.emplace(++last_id_, outcome);
  return last_id_;
}

std::shared_ptr<const verdict> verdict_registry::find(std::uint64_t id) const {
  auto found = verdicts_.find(id);
  return found != verdicts_.end() ? found->second : nullptr;
}

void verdict_registry::add(std::uint64_t id, verdict arrived) {
  if (on_arrival)
    on_arrival(arrived);
  verdicts_.try_emplace(id, std::make_shared<verdict>(std::move(arrived)));
}

std::string codec::encode(const control_message& message) {
  encoder out{verdicts_, shared_};
  out.omits_histories = std::get_if<body_concluded>(std::get_if<link_message>(&message)) != nullptr;
  out.put(message);
  return std::move(out.bytes);
}

control_message codec::decode(std::string_view bytes) {
  return decoder{bytes, verdicts_, shared_}.whole<control_message>();
}

std::string codec::encode_profile(const profile& facts) {
  verdict_registry none{0};
  shared_objects shared;
  encoder out{none, shared};
  out.put(facts);
  return std::move(out.bytes);
}

profile codec::decode_profile(std::string_view bytes) {
  verdict_registry none{0};
  shared_objects shared;
  return decoder{bytes, none, shared}.whole<profile>();
}

} // namespace actors::detail
