#pragma once

#include "actors/detail/encoding.hpp"
#include "actors/error.hpp"

#include <cstring>
#include <string>
#include <vector>

namespace actors::detail {

/// Appends values to a vector of bytes. `type` names the whole value in errors.
class encoder {
public:
  encoder(std::vector<std::byte>& out, std::string_view type) : out_(out), type_(type) {}

  [[noreturn]] void fail(std::string_view reason) const {
    throw usage_error{"cannot send this " + std::string{type_} + ": " + std::string{reason}};
  }

  void write_bytes(const void* first, std::size_t count) {
    std::size_t before = out_.size();
    out_.resize(before + count);
    if (count != 0)
      std::memcpy(out_.data() + before, first, count);
  }

  void write_number(std::size_t number) {
    for (; number >= 0x80; number >>= 7U)
      out_.push_back(static_cast<std::byte>(number | 0x80U));
    out_.push_back(static_cast<std::byte>(number));
  }

  void enter() {
    if (++depth_ > deepest_nesting)
      fail("it nests more than " + std::to_string(deepest_nesting) + " deep");
  }

  void leave() { --depth_; }

  template <class T>
  void write(const T& value) {
    constexpr form how = form_of<T>;
    if constexpr (how == form::bytes) {
      write_bytes(std::addressof(value), sizeof(T));
    } else if constexpr (how == form::optional) {
      write_number(value.has_value() ? 1 : 0);
      if (value.has_value())
        write(*value);
    } else if constexpr (how == form::variant) {
      if (value.valueless_by_exception())
        fail("a variant in it has no value");
      write_number(value.index());
      std::visit([this](const auto& choice) { this->write(choice); }, value);
    } else if constexpr (how == form::array) {
      if constexpr (standard_type<T>::length == 0)
        write_number(0);
      else
        write_items(value);
    } else if constexpr (how == form::sequence || how == form::set || how == form::map) {
      enter();
      write_number(value.size());
      write_items(value);
      leave();
    } else if constexpr (how == form::foreign) {
      foreign_codec<T>::write(*this, value);
    } else {
      detail::visit_parts(value, [this](const auto&... parts) {
        if constexpr (sizeof...(parts) == 0)
          write_number(0);
        (this->write(parts), ...);
      });
    }
  }

private:
  template <class Items>
  void write_items(const Items& items) {
    using item = std::ranges::range_value_t<Items>;
    if constexpr (block_of_bytes<Items>) {
      write_bytes(std::ranges::data(items), std::ranges::size(items) * sizeof(item));
    } else if constexpr (form_of<Items> == form::map) {
      for (const auto& [key, mapped] : items) {
        write(key);
        write(mapped);
      }
    } else {
      for (const auto& each : items)
        write<item>(each);
    }
  }

  std::vector<std::byte>& out_;
  std::string_view type_;
  std::size_t depth_ = 0;
};

} // namespace actors::detail
