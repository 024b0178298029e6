#pragma once

#include <ucp/api/ucp.h>
#include <ucs/sys/string.h>

#include <memory>
#include <string_view>

namespace actors::detail {

// clang-format off
#define ACTORS_UCX_FUNCTIONS(X) \
  X(ucp_config_read) X(ucp_config_release) X(ucp_init_version) X(ucp_cleanup) \
  X(ucp_worker_create) X(ucp_worker_destroy) X(ucp_worker_get_address) \
  X(ucp_worker_release_address) X(ucp_worker_set_am_recv_handler) X(ucp_worker_progress) \
  X(ucp_worker_get_efd) X(ucp_worker_arm) X(ucp_worker_signal) X(ucp_ep_create) \
  X(ucp_am_send_nbx) X(ucp_request_free) X(ucs_status_string) \
  X(ucp_dt_create_generic) X(ucp_dt_destroy) X(ucp_config_modify) X(ucp_get_version) \
  X(ucp_ep_flush_nbx) X(ucp_request_check_status) X(ucs_str_to_memunits)
// clang-format on

/// A worker, and the context that it needs.
struct ucx_worker {
  std::unique_ptr<ucp_context, void (*)(ucp_context_h)> context;
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> handle;
};

/// The part of UCX that the library uses. Only a job that spans hosts loads it.
struct ucx_api {
  /// Throws `error` if UCX is missing or too old.
  static const ucx_api& load();

  /// Starts a worker that may come to have that many peers. The user's `UCX_*` variables outrank
  /// the library's own settings, which no other context of the process gets.
  ucx_worker start_worker(std::size_t peers) const;

  /// Throws `error` unless `status` is good.
  void check(ucs_status_t status, std::string_view doing) const;

  // NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name cannot have them
#define ACTORS_DECLARE(name) decltype(&::name) name = nullptr;
  ACTORS_UCX_FUNCTIONS(ACTORS_DECLARE)
#undef ACTORS_DECLARE
};

} // namespace actors::detail
