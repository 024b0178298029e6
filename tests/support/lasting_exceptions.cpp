// libstdc++ counts an exception's owners where ThreadSanitizer cannot see it. Freeing an exception
// that another thread has read would then pass for a race, so under that sanitizer the linker puts
// this function in the place of `exception_ptr`'s release, and shared exceptions are never freed.

// NOLINTNEXTLINE(misc-use-internal-linkage): the linker refers to it
void keep_exception(void* owner) asm("__wrap__ZNSt15__exception_ptr13exception_ptr10_M_releaseEv");

void keep_exception(void* /*owner*/) {}
