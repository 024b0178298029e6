#pragma once

#include "actors/detail/encoding.hpp"
#include "actors/error.hpp"

#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <utility>

namespace actors::detail {

/// A value to decode into. An element need not have a default constructor.
template <class T>
T blank() {
  if constexpr (std::is_default_constructible_v<T>)
    return T();
  else
    return std::bit_cast<T>(std::array<std::byte, sizeof(T)>{});
}

/// Reads values from bytes. `type` names the whole value in errors.
class decoder {
public:
  decoder(std::span<const std::byte> bytes, std::string_view type)
      : rest_(bytes), type_(type), items_left_(bytes.size()) {}

  [[noreturn]] void fail(std::string_view reason) const {
    throw error{"the bytes received are not one " + std::string{type_} + ": " +
                std::string{reason}};
  }

  void finish() const {
    if (!rest_.empty())
      fail("some are left over");
  }

  std::span<const std::byte> take(std::size_t count) {
    if (count > rest_.size())
      fail("they end too soon");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  void read_bytes(void* first, std::size_t count) {
    if (count != 0)
      std::memcpy(first, take(count).data(), count);
  }

  /// Reads a number that must be less than `limit`.
  std::size_t read_number(std::size_t limit) {
    std::size_t number = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
      std::uint8_t next = 0;
      read_bytes(&next, 1);
      number |= std::size_t{next & 0x7fU} << shift;
      if (number >= limit)
        break;
      if (next < 0x80)
        return number;
    }
    fail("a length, an index or a bool is out of range");
  }

  /// Each item has a byte of its own, so all lengths together cannot exceed the number of bytes.
  /// That bounds the memory even where nested containers each claim all that is left.
  std::size_t read_length(std::size_t item_bytes = 1) {
    std::size_t length = read_number(items_left_ + 1);
    if (length > rest_.size() / item_bytes)
      fail("they end too soon");
    items_left_ -= length;
    return length;
  }

  void enter() {
    if (++depth_ > deepest_nesting)
      fail("they nest more than " + std::to_string(deepest_nesting) + " deep");
  }

  void leave() { --depth_; }

  template <class T>
  void read(T& value) {
    constexpr form how = form_of<T>;
    if constexpr (std::is_same_v<T, bool>) {
      value = read_number(2) == 1;
    } else if constexpr (how == form::bytes) {
      read_bytes(std::addressof(value), sizeof(T));
    } else if constexpr (how == form::optional) {
      value.reset();
      if (read_number(2) == 1)
        read_optional(value);
    } else if constexpr (how == form::variant) {
      read_choice(value, std::make_index_sequence<std::variant_size_v<T>>{});
    } else if constexpr (how == form::array) {
      if constexpr (standard_type<T>::length == 0)
        read_number(1);
      else
        read_items(value);
    } else if constexpr (how == form::sequence || how == form::set || how == form::map) {
      enter();
      value.clear();
      if constexpr (how == form::sequence)
        read_sequence(value);
      else
        read_keyed(value);
      leave();
    } else if constexpr (how == form::foreign) {
      foreign_codec<T>::read(*this, value);
    } else {
      detail::visit_parts(value, [this](auto&... parts) {
        if constexpr (sizeof...(parts) == 0)
          read_number(1);
        (this->read(parts), ...);
      });
    }
  }

private:
  template <class Variant, std::size_t... Index>
  void read_choice(Variant& value, std::index_sequence<Index...>) {
    std::size_t chosen = read_number(sizeof...(Index));
    ((chosen == Index ? read_alternative<Index>(value) : void()), ...);
  }

  // These two make the value in place where they can, since it may be too large for the stack.
  template <std::size_t Index, class Variant>
  void read_alternative(Variant& value) {
    using choice = std::variant_alternative_t<Index, Variant>;
    if constexpr (std::is_default_constructible_v<choice>)
      read(value.template emplace<Index>());
    else
      read(value.template emplace<Index>(blank<choice>()));
  }

  template <class Item>
  void read_optional(std::optional<Item>& value) {
    if constexpr (std::is_default_constructible_v<Item>)
      read(value.emplace());
    else
      read(value.emplace(blank<Item>()));
  }

  template <class Items>
  void read_items(Items& items) {
    if constexpr (block_of_bytes<Items>) {
      read_bytes(std::ranges::data(items),
                 std::ranges::size(items) * sizeof(std::ranges::range_value_t<Items>));
    } else {
      for (auto& each : items)
        read(each);
    }
  }

  template <class Items>
  void read_sequence(Items& items) {
    using item = typename Items::value_type;
    std::size_t length = read_length(form_of<item> == form::bytes ? sizeof(item) : 1);
    if constexpr (std::is_same_v<item, bool>) {
      while (items.size() < length)
        items.push_back(read_number(2) == 1);
    } else {
      if constexpr (std::is_default_constructible_v<item>)
        items.resize(length);
      else
        items.resize(length, blank<item>());
      read_items(items);
    }
  }

  template <class Items>
  void read_keyed(Items& items) {
    std::size_t length = read_length();
    for (std::size_t count = 1; count <= length; ++count) {
      auto key = blank<typename Items::key_type>();
      read(key);
      if constexpr (form_of<Items> == form::map)
        read(items.emplace_hint(items.end(), std::move(key), blank<typename Items::mapped_type>())
                 ->second);
      else
        items.emplace_hint(items.end(), std::move(key));
      if (items.size() != count)
        fail("a key comes twice");
    }
  }

  std::span<const std::byte> rest_;
  std::string_view type_;
  std::size_t items_left_;
  std::size_t depth_ = 0;
};

} // namespace actors::detail
