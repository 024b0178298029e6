#include "common/recovery.hpp"

#include "common/text.hpp"

#include <actors/error.hpp>

namespace app {

void recovery::run(const std::function<void(const std::string&)>& attempt) {
  for (;;) {
    try {
      // A file that this job has not yet written may be another's, so it is not trusted.
      has_saved_ = ranks_.all_reduce_value(has_saved_, actors::logical_or, "has saved");
      attempt(has_saved_ ? chosen_.path : chosen_.restart_path);
      return;
    } catch (const actors::group_error& error) {
      if (!chosen_.recovers || error.kind() != actors::fault::lost)
        throw;
      ranks_ = ranks_.shrink("survivors");
      if (ranks_.rank() == 0) {
        program_.say(error.what());
        program_.say("recovering on " + counted(ranks_.size(), "rank"));
      }
    }
  }
}

} // namespace app
