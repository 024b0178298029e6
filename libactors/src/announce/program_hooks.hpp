#pragma once

#include "actors/announce.h"
#include "protocol/call_stack.hpp"

#include <future>
#include <optional>

namespace actors::detail {

/// Calls the program's hooks. One may wait for an interpreter's lock that a rank holds for hours,
/// so each runs on a thread of its own, and is given up on after a moment.
class program_hooks {
public:
  explicit program_hooks(const actors_hooks& hooks) : hooks_(hooks) {}

  void progress() const {
    if (hooks_.progress != nullptr)
      hooks_.progress(hooks_.context);
  }

  bool lists_threads() const { return hooks_.threads != nullptr; }
  bool gives_stacks() const { return hooks_.stack != nullptr; }

  /// Nothing if the hook has not answered in time.
  std::optional<std::vector<int>> threads();
  std::optional<call_stack> stack(int thread);

  /// Also flushes C's and C++'s streams.
  void flush();

private:
  /// One hook's latest run.
  template <class Result>
  struct runs {
    template <class Work>
    std::optional<Result> attempt(Work work);

    std::future<Result> latest;
  };

  actors_hooks hooks_;
  runs<std::vector<int>> listing_;
  runs<call_stack> unwinding_;
  runs<bool> flushing_program_;
  runs<bool> flushing_streams_;
};

} // namespace actors::detail
