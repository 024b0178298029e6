#pragma once

#include "protocol/position.hpp"

#include <memory>
#include <new>
#include <unordered_map>
#include <utility>
#include <vector>

namespace actors::detail {

/// What a send and a receive must have in common, and which of the two is meant.
struct match_key {
  communicator_id communicator = 0;
  int tag = 0;
  bool is_send = false;

  match_key counterpart() const { return {communicator, tag, !is_send}; }
  friend bool operator==(const match_key&, const match_key&) = default;
};

/// Items in the order of their arrival, any of which can be found and taken out in amortised
/// constant time. An item is true unless it is `Item{}`, and has a `key()` and a `serial()`.
///
/// Taking one out leaves a gap, and the gaps are closed when the array is full. A search looks at
/// the first few places, which is all that a short queue or one that is used in order needs. Only a
/// search that has to go further builds an index.
template <class Item>
class match_queue {
public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  Item& front() { return places_[first_]; }
  const Item& front() const { return places_[first_]; }

  /// Makes sure that it can hold `count` items without allocating, and so without throwing.
  void make_room(std::size_t count) {
    if (places_.capacity() < 2 * count) [[unlikely]]
      places_.reserve(4 * count);
  }

  /// There must be room. It may move the other items.
  void push(const Item& item) {
    if (places_.size() == places_.capacity()) [[unlikely]]
      close_gaps();
    places_.push_back(item);
    ++size_;
  }

  void erase(Item& item) {
    item = {};
    if (--size_ == 0) {
      places_.clear();
      first_ = 0;
      indexes_.reset();
      return;
    }
    while (!places_[first_])
      ++first_;
  }

  /// The oldest such item, or null.
  Item* find(const match_key& key) { return search(key, &Item::key, &indexes::by_key); }
  Item* find(call_serial serial) { return search(serial, &Item::serial, &indexes::by_serial); }

  template <class Visit>
  void for_each(Visit visit) {
    for (std::size_t place = first_; place < places_.size(); ++place)
      if (places_[place])
        visit(places_[place]);
  }

private:
  static constexpr std::size_t scanned_places = 8;
  static constexpr auto nowhere = static_cast<std::size_t>(-1);

  struct hash {
    std::size_t operator()(call_serial serial) const noexcept { return serial; }
    std::size_t operator()(const match_key& key) const noexcept {
      return key.communicator * 0x9e3779b97f4a7c15U + 2 * static_cast<std::size_t>(key.tag) +
             (key.is_send ? 1 : 0);
    }
  };

  /// Chains the places that have one key. It covers as many places as `next` has.
  template <class Key>
  struct index {
    struct chain {
      std::size_t first;
      std::size_t last;
    };
    std::unordered_map<Key, chain, hash> chains;
    std::vector<std::size_t> next;
  };

  struct indexes {
    index<match_key> by_key;
    index<call_serial> by_serial;
  };

  [[gnu::noinline]] void close_gaps() {
    std::erase_if(places_, [](const Item& each) { return !each; });
    first_ = 0;
    indexes_.reset();
  }

  template <class Key, class KeyOf>
  Item* scan(const Key& key, KeyOf key_of, std::size_t end) {
    for (std::size_t place = first_; place < end; ++place)
      if (Item& each = places_[place]; each && (each.*key_of)() == key)
        return &each;
    return nullptr;
  }

  template <class Key, class KeyOf>
  Item* search(const Key& key, KeyOf key_of, index<Key> indexes::* which) {
    if (empty())
      return nullptr;
    std::size_t end = std::min(places_.size(), first_ + scanned_places);
    Item* found = scan(key, key_of, end);
    return found != nullptr || end == places_.size() ? found : look_up(key, key_of, which);
  }

  template <class Key, class KeyOf>
  [[gnu::noinline]] Item* look_up(Key key, KeyOf key_of, index<Key> indexes::* which) noexcept {
    try {
      if (!indexes_)
        indexes_ = std::make_unique<indexes>();
      extend((*indexes_).*which, key_of);
    } catch (const std::bad_alloc&) {
      indexes_.reset();
      return scan(key, key_of, places_.size());
    }
    auto& [chains, next] = (*indexes_).*which;
    auto found = chains.find(key);
    if (found == chains.end())
      return nullptr;
    for (std::size_t& place = found->second.first; place != nowhere; place = next[place])
      if (places_[place])
        return &places_[place];
    chains.erase(found);
    return nullptr;
  }

  template <class Key, class KeyOf>
  void extend(index<Key>& known, KeyOf key_of) {
    std::size_t place = std::max(first_, known.next.size());
    known.next.resize(places_.size(), nowhere);
    for (; place < places_.size(); ++place) {
      if (!places_[place])
        continue;
      auto [entry, is_new] = known.chains.insert({(places_[place].*key_of)(), {place, place}});
      if (!is_new)
        known.next[std::exchange(entry->second.last, place)] = place;
    }
  }

  std::vector<Item> places_;
  /// The place of the oldest item.
  std::size_t first_ = 0;
  std::size_t size_ = 0;
  std::unique_ptr<indexes> indexes_;
};

} // namespace actors::detail
