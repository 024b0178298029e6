#pragma once

// For CAF 0.17 only.

#include <caf/binary_deserializer.hpp>
#include <caf/sec.hpp>

#include <cstdint>
#include <span>

namespace actors::detail {

/// CAF's binary deserializer, which would allocate whatever a length claims, with limits on memory
/// and on the stack.
class bounded_deserializer final : public caf::deserializer {
public:
  explicit bounded_deserializer(std::span<const std::byte> bytes)
      : source_(nullptr, reinterpret_cast<const char*>(bytes.data()), bytes.size()),
        items_left_(items_per_byte * bytes.size() + empty_items) {}

  // Only a `caf::message` comes here, and it needs an actor system.
  caf::error begin_object(std::uint16_t& /*number*/, std::string& /*name*/) override {
    return caf::sec::no_context;
  }

  caf::error end_object() override { return {}; }

  // CAF does not end the sequence of a `vector<bool>`, so depth is measured and not counted.
  caf::error begin_sequence(std::size_t& length) override {
    if (caf::error failure = source_.begin_sequence(length))
      return failure;
    if (length > items_left_ || stack_top() + most_stack_bytes < first_stack_top_)
      return caf::sec::end_of_stream;
    items_left_ -= length;
    return {};
  }

  caf::error end_sequence() override { return {}; }

  caf::error apply_raw(std::size_t count, void* data) override {
    return source_.apply_raw(count, data);
  }

private:
  /// A `vector<bool>` is packed, and an item of an empty type takes no byte at all.
  static constexpr std::size_t items_per_byte = 9;
  static constexpr std::size_t empty_items = 4096;
  static constexpr std::uintptr_t most_stack_bytes = 1U << 20U;

  static std::uintptr_t stack_top() {
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  }

  template <class Text>
  caf::error read_wide(Text& text) {
    return apply_sequence(*this, text);
  }

  caf::error apply_impl(std::int8_t& value) override { return source_.apply(value); }
  caf::error apply_impl(std::uint8_t& value) override { return source_.apply(value); }
  caf::error apply_impl(std::int16_t& value) override { return source_.apply(value); }
  caf::error apply_impl(std::uint16_t& value) override { return source_.apply(value); }
  caf::error apply_impl(std::int32_t& value) override { return source_.apply(value); }
  caf::error apply_impl(std::uint32_t& value) override { return source_.apply(value); }
  caf::error apply_impl(std::int64_t& value) override { return source_.apply(value); }
  caf::error apply_impl(std::uint64_t& value) override { return source_.apply(value); }
  caf::error apply_impl(float& value) override { return source_.apply(value); }
  caf::error apply_impl(double& value) override { return source_.apply(value); }
  caf::error apply_impl(long double& value) override { return source_.apply(value); }
  caf::error apply_impl(std::string& value) override { return source_.apply(value); }
  caf::error apply_impl(std::u16string& value) override { return read_wide(value); }
  caf::error apply_impl(std::u32string& value) override { return read_wide(value); }

  caf::binary_deserializer source_;
  std::size_t items_left_;
  std::uintptr_t first_stack_top_ = stack_top();
};

} // namespace actors::detail
