#pragma once

#include <ucp/api/ucp.h>

#include <string_view>

namespace actors::detail {

// clang-format off
#define ACTORS_UCX_FUNCTIONS(X) \
  X(ucp_config_read) X(ucp_config_release) X(ucp_init_version) X(ucp_cleanup) \
  X(ucp_worker_create) X(ucp_worker_destroy) X(ucp_worker_get_address) \
  X(ucp_worker_release_address) X(ucp_worker_set_am_recv_handler) X(ucp_worker_progress) \
  X(ucp_worker_get_efd) X(ucp_worker_arm) X(ucp_worker_signal) X(ucp_ep_create) \
  X(ucp_ep_close_nbx) X(ucp_am_send_nbx) X(ucp_request_free) X(ucs_status_string) \
  X(ucp_dt_create_generic) X(ucp_dt_destroy)
// clang-format on

/// The part of UCX that the library uses. Only a job that spans hosts loads it.
struct ucx_api {
  /// Throws `error` if UCX is missing or too old.
  static const ucx_api& load();

  /// Starts a context from the `UCX_*` variables. `load` has set those that the user left open.
  ucp_context_h start_context() const;

  /// Throws `error` unless `status` is good.
  void check(ucs_status_t status, std::string_view doing) const;

  // NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name cannot have them
#define ACTORS_DECLARE(name) decltype(&::name) name = nullptr;
  ACTORS_UCX_FUNCTIONS(ACTORS_DECLARE)
#undef ACTORS_DECLARE
};

} // namespace actors::detail
