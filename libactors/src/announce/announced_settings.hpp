#pragma once

#include "actors/announce.h"
#include "job/settings.hpp"

namespace actors::detail {

/// The settings of a job of announced calls.
struct announced_settings : settings {
  bool waits_for_agreement = false;
  /// Holds the port of process 0 until the job has started.
  descriptor reserved_port;
  bool watches_exit = true;
};

/// They throw as `resolve` does.
announced_settings resolve_for_announcer(const options& given);
announced_settings resolve_for_announcer(const options& given, const actors_job& place,
                                         void* context);

} // namespace actors::detail
