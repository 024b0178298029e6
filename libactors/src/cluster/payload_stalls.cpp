#include "cluster/payload_stalls.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

#include <set>

namespace actors::detail {

// A receipt may be held back for a period, so the limits are at least several of those.
payload_stalls::payload_stalls(int self, seconds warn_after, seconds lost_after)
    : self_(self), fail_after_(std::max<seconds>(lost_after, 10 * period)),
      warn_after_(std::clamp<seconds>(warn_after, 4 * period, fail_after_ / 2)) {}

std::vector<payload_trouble>
payload_stalls::look(seconds passed, std::span<const std::vector<awaited_receipt>> paths) {
  // A process that was suspended blames nobody for that time.
  passed = std::min<seconds>(passed, 2 * period);
  std::vector<payload_trouble> news;
  std::set<int> stalled;
  auto earlier = std::exchange(waits_, {});
  for (std::size_t path = 0; path < paths.size(); ++path) {
    for (const awaited_receipt& each : paths[path]) {
      wait& now = waits_[{path, each.process}] = {each.acknowledged};
      if (auto before = earlier.find({path, each.process});
          before != earlier.end() && before->second.acknowledged == each.acknowledged)
        now.length = before->second.length + passed;
      if (now.length < warn_after_)
        continue;
      stalled.insert(each.process);
      bool is_final = now.length >= fail_after_;
      auto how = is_final ? payload_trouble::failed : payload_trouble::stalled;
      if (payload_trouble::stage& said = reported_[each.process]; said < how) {
        said = how;
        news.push_back({each.process, how,
                        fmt::format("{} have not moved for {}{}{}", pair_text(each.process),
                                    duration_text(is_final ? fail_after_ : warn_after_),
                                    each.hint.empty() ? "" : ": ", each.hint)});
      }
    }
  }
  for (auto& [process, said] : reported_) {
    if (said == payload_trouble::stalled && !stalled.contains(process)) {
      said = payload_trouble::over;
      news.push_back({process, said, pair_text(process) + " are moving again"});
    }
  }
  return news;
}

std::optional<payload_trouble> payload_stalls::fail(int process, std::string_view why) {
  if (std::exchange(reported_[process], payload_trouble::failed) == payload_trouble::failed)
    return std::nullopt;
  return payload_trouble{process, payload_trouble::failed,
                         fmt::format("{} cannot be delivered: {}", pair_text(process), why)};
}

std::string payload_stalls::pair_text(int process) const {
  return fmt::format("payloads from process {} to process {}", self_, process);
}

} // namespace actors::detail
