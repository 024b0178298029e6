#pragma once

// What a rank and its supervisor say to each other.

#include "protocol/ruling.hpp"

#include <variant>

namespace actors::detail {

/// From the supervisor. A rank answers each: a ruling with nothing, the others with its position.
struct order {
  enum kind : std::uint8_t {
    survey,
    /// Also holds back new calls until the next ruling, so that the positions stay true.
    freeze,
    rule,
  };

  kind what = survey;
  /// The answer repeats it, which tells it from answers to questions that were given up.
  std::uint64_t round = 0;
  bool with_history = false;
  ruling decision = {};
};

struct answer {
  int rank = 0;
  std::uint64_t round = 0;
  position where = {};
};

/// A rank has seen something wrong.
struct survey_request {};

/// A rank's body has ended.
struct body_ended {
  int rank = 0;
  /// What it threw, unless that was a verdict.
  std::optional<failure> thrown = {};
  /// Whether it has ended under a verdict, and so will not recover from it.
  bool has_given_up = false;
  /// Whether its position calls for a verdict even if nobody waits for it.
  bool needs_judgement = false;
};

/// From the watchdog: time has passed, and some rank has stalled or the supervisor has asked.
struct tick {};

/// From the job's owner: end every call, now and later.
struct cancellation {};

/// From `actors status`, by way of a process: say where each rank is.
struct inquiry {
  int process = 0;
};

using news = std::variant<answer, survey_request, body_ended, tick, cancellation, inquiry>;

} // namespace actors::detail
