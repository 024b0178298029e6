#pragma once

#include "reduce/copy.hpp"
#include "reduce/float_modes.hpp"
#include "reduce/kernels.hpp"

#include <array>
#include <cstring>
#include <vector>

namespace actors::detail {

/// One call's operator, applied to runs of bytes. An output may be the same as an input.
///
/// A fold is `start` or `pair`, then `add` for each further input in rank order, then `finish`.
/// Any rank may fold for the others, so its thread has the default floating-point modes for as long
/// as the reducer lives.
class reducer {
public:
  reducer(const erased_op& op, const element_type& type, int ranks)
      : element_size_(type.size), ranks_(ranks), user_state_(op.state),
        kernels_(op.user != nullptr ? kernel_set{op.user->combine, op.user->combine}
                                    : kernels_for(op.builtin, type, best_instruction_set())) {}

  std::size_t element_size() const { return element_size_; }

  void start(std::byte* total, const std::byte* in, std::size_t count) const {
    if (kernels_.start != nullptr)
      kernels_.start(total, in, in, count, state());
    else
      copy_bytes(total, in, count * element_size_);
  }

  void pair(std::byte* total, const std::byte* a, const std::byte* b, std::size_t count) const {
    kernels_.pair(total, a, b, count, state());
  }

  void add(std::byte* total, const std::byte* so_far, const std::byte* in,
           std::size_t count) const {
    kernels_.add(total, so_far, in, count, state());
  }

  void finish(std::byte* total, std::size_t count) const {
    if (kernels_.finish != nullptr)
      kernels_.finish(total, total, total, count, state());
  }

  /// Writes the operator's identity; nothing for a user's operator, which has none.
  void identity(std::byte* out, std::size_t count) const {
    if (kernels_.identity != nullptr)
      kernels_.identity(out, out, out, count, state());
  }

private:
  const void* state() const { return user_state_ != nullptr ? user_state_ : &ranks_; }

  std::size_t element_size_;
  int ranks_;
  const void* user_state_;
  kernel_set kernels_;
  standard_float_scope modes_;
};

/// Room for a running total that stays in the first-level cache. It holds at least one element.
class fold_block {
public:
  static constexpr std::size_t bytes = 8192;

  explicit fold_block(std::size_t element_size) : large_(element_size > bytes ? element_size : 0) {}

  static std::size_t capacity(std::size_t element_size) {
    return element_size > bytes ? 1 : bytes / element_size;
  }

  std::byte* data() { return large_.empty() ? small_.data() : large_.data(); }

private:
  alignas(64) std::array<std::byte, bytes> small_;
  std::vector<std::byte> large_;
};

} // namespace actors::detail
