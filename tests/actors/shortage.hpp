#pragma once

// Makes a chosen allocation or thread start of this program fail, on whichever thread it comes.

namespace support {

/// While it lives, the `n`-th `operator new` from now throws.
class memory_shortage {
public:
  explicit memory_shortage(long n);
  memory_shortage(const memory_shortage&) = delete;
  memory_shortage& operator=(const memory_shortage&) = delete;
  ~memory_shortage();

  /// Ends the shortage, and returns whether it has struck.
  static bool end();
};

/// While it lives, the `n`-th thread from now does not start.
class thread_shortage {
public:
  enum class extent : bool { once, from_then_on };
  enum class reach : bool { all_threads, this_thread };

  thread_shortage(long n, extent how_long, reach whom = reach::all_threads);
  thread_shortage(const thread_shortage&) = delete;
  thread_shortage& operator=(const thread_shortage&) = delete;
  ~thread_shortage();

  static bool has_struck();
};

} // namespace support
