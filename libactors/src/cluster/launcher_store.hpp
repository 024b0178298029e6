#pragma once

#include <optional>
#include <string>

namespace actors::detail {

/// A launcher's means of passing one short text from process 0 to the others. A process has at most
/// one of each kind, which lasts until it exits: a launcher that has been told goodbye may no
/// longer answer the program's own MPI.
class launcher_store {
public:
  launcher_store() = default;
  launcher_store(const launcher_store&) = delete;
  launcher_store& operator=(const launcher_store&) = delete;
  virtual ~launcher_store() = default;

  /// Returns the `own` of process 0, or nothing if that has not come within a second or so. It may
  /// then be called again. The text has no space, `=` or `;`. Throws `usage_error`.
  virtual std::optional<std::string> share(const std::string& own) = 0;

  /// Whether nothing comes before all processes have called `share`, and not just process 0.
  virtual bool waits_for_all() const { return false; }
};

inline constexpr std::size_t longest_shared_text = 255;

/// Loads PMIx, for the launcher's server. Throws `usage_error`.
launcher_store& pmix_store();

/// How many processes that server has started. Throws `usage_error`.
int pmix_job_size();

/// Speaks PMI-1 on the socket `PMI_FD`, for that process of the job. Throws `usage_error`.
launcher_store& pmi_store(int process);

/// The process at the other end of `PMI_FD`, if that is still the launcher's socket.
std::optional<int> pmi_server();

} // namespace actors::detail
