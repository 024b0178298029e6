#pragma once

#include <cstdint>

#include <fpu_control.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace actors::detail {

/// A thread's floating-point modes: rounding, flushing to zero, and traps. `<cfenv>` takes about as
/// long to swap them as a small call takes in all.
class float_modes {
public:
  /// IEEE 754's defaults: round to nearest, keep denormals, and trap nothing.
  float_modes() = default;

  static float_modes of_this_thread() {
    float_modes modes;
    _FPU_GETCW(modes.control_);
#if defined(__x86_64__)
    modes.sse_ = _mm_getcsr();
#endif
    return modes;
  }

  /// On x86-64 it leaves out the x87 unit, whose modes `<cfenv>` changes only along with the rest.
  static bool is_this_thread_standard() {
#if defined(__x86_64__)
    return (_mm_getcsr() & ~std::uint32_t{_MM_EXCEPT_MASK}) == _MM_MASK_MASK;
#else
    return of_this_thread().control_ == _FPU_DEFAULT;
#endif
  }

  /// Gives this thread these modes, and returns those that it had.
  float_modes install() const {
    float_modes before = of_this_thread();
#if defined(__x86_64__)
    if (before.sse_ != sse_)
      _mm_setcsr(sse_);
    // The x87 unit would trap on a flag that was raised while its trap was off.
    if (before.control_ != control_)
      asm volatile("fnclex");
#endif
    if (before.control_ != control_)
      _FPU_SETCW(control_);
    return before;
  }

private:
  fpu_control_t control_ = _FPU_DEFAULT;
#if defined(__x86_64__)
  std::uint32_t sse_ = _MM_MASK_MASK;
#endif
};

/// While it lives, this thread has the default modes.
class standard_float_scope {
public:
  standard_float_scope() : must_restore_(!float_modes::is_this_thread_standard()) {
    if (must_restore_) [[unlikely]]
      before_ = float_modes{}.install();
  }

  standard_float_scope(const standard_float_scope&) = delete;
  standard_float_scope& operator=(const standard_float_scope&) = delete;

  ~standard_float_scope() {
    if (must_restore_) [[unlikely]]
      before_.install();
  }

private:
  bool must_restore_;
  float_modes before_;
};

/// While it lives, this thread has the modes `kept`, which then take on any change to them.
class own_float_scope {
public:
  explicit own_float_scope(float_modes& kept) : kept_(kept), before_(kept.install()) {}
  own_float_scope(const own_float_scope&) = delete;
  own_float_scope& operator=(const own_float_scope&) = delete;
  ~own_float_scope() { kept_ = before_.install(); }

private:
  float_modes& kept_;
  float_modes before_;
};

} // namespace actors::detail
