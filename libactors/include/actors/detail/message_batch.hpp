#pragma once

// A batch is a row of records. Each starts with a byte that holds its form and its type's place in
// the inbox's list.

#include "actors/detail/message_body.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cstring>

namespace actors::detail {

inline constexpr std::size_t most_message_types = 64;

enum class record_form : std::uint8_t {
  /// The message's own bytes follow.
  bytewise = 0,
  /// A length of 8 bytes follows, and the encoded message.
  encoded = most_message_types,
  /// The same, and the id of the reply's type stands after the length.
  ask = 2 * most_message_types,
};

constexpr std::byte record_mark(record_form form, std::size_t type) {
  return static_cast<std::byte>(static_cast<std::size_t>(form) + type);
}

/// The bytes of a record that come before the message.
constexpr std::size_t header_bytes(record_form form) {
  return form == record_form::bytewise ? 1 : form == record_form::encoded ? 9 : 17;
}

/// A count that the rank's body alone changes, and that a survey may read at any time.
class message_count {
public:
  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add_one() { set(get() + 1); }

private:
  std::atomic<std::uint64_t> value_{0};
};

/// Where the body writes the records for one peer, with no lock. Whoever holds the rank's engine
/// sends them on.
struct outlet {
  /// Appends `bytes` bytes with `write(std::byte*)`, if there is room.
  template <class Write>
  bool try_append(std::size_t type, std::size_t bytes, Write write) {
    std::byte* first = end.load(std::memory_order_relaxed);
    if (static_cast<std::size_t>(limit - first) < bytes)
      return false;
    write(first);
    sent[type].add_one();
    end.store(first + bytes, std::memory_order_release);
    return true;
  }

  // No fence parts this load from the store of `end`. The timer makes up for that: it looks once
  // more, a whole period after it has cleared the flag.
  bool will_be_flushed() const {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return is_watched.load(std::memory_order_relaxed);
  }

  std::atomic<std::byte*> end{nullptr};
  std::byte* limit = nullptr;
  /// By type.
  message_count* sent = nullptr;
  std::atomic<bool> is_watched{false};
};

/// The types of an inbox.
struct message_list {
  /// Stands for them all in the call that opens the inbox.
  const element_type* whole;
  std::span<const element_type* const> each;
};

template <class... Messages>
struct message_types {
  static constexpr std::array<const element_type*, sizeof...(Messages)> each{
      &message_type_of<Messages>...};

  static constexpr auto letters = [] {
    std::array<char, ((name_in_reports(message_type_of<Messages>).size() + 2) + ...)> all{};
    std::size_t next = 0;
    for (const element_type* type : each)
      for (std::string_view part : {std::string_view{", "}, name_in_reports(*type)})
        for (char letter : part)
          all[next++] = letter;
    return all;
  }();

  static constexpr element_type whole = [] {
    std::uint64_t id = 0;
    for (const element_type* type : each)
      id = mix(id, type->id);
    return element_type{element_kind::opaque, false, 1, id, {&letters[2], letters.size() - 2}};
  }();

  static constexpr message_list list{&whole, each};
};

} // namespace actors::detail
