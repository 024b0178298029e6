#pragma once

#include <functional>
#include <string>
#include <vector>

namespace app_checks {

/// Gives `read` damaged copies of `samples`, with bytes changed, parts cut, copied or repeated, and
/// some of `tokens` put in. It must accept each, or throw an `input_error` of one printable line
/// that starts with `source`. The damage is the same in each run; `ACTORS_FUZZ_TRIALS` sets how
/// many copies there are.
void fuzz(const std::vector<std::string>& samples, const std::vector<std::string>& tokens,
          const std::string& source, const std::function<void(const std::string&)>& read);

} // namespace app_checks
