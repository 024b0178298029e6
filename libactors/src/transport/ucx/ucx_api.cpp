#include "transport/ucx/ucx_api.hpp"

#include "actors/error.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include <dlfcn.h>

namespace actors::detail {

namespace {

// UCX reads its settings from the environment, some as it loads and some with each worker.
void set_ucx_defaults() {
  static constexpr auto defaults = std::to_array<std::pair<const char*, const char*>>({
      // It would install signal handlers and patch mmap.
      {"UCX_HANDLE_ERRORS", "none"},
      {"UCX_DEBUG_SIGNO", "0"},
      {"UCX_MEM_EVENTS", "no"},
      // It would write to standard output, also of a peer that the job has recovered from.
      {"UCX_LOG_FILE", "stderr"},
      {"UCX_LOG_LEVEL", "fatal"},
      // Network namespaces would pass for one host, and GPUs would be touched.
      {"UCX_TLS", "^sm,cuda,rocm"},
      {"UCX_TCP_CONN_NB", "y"},
      // How long a peer may be silent is for `lost_after` to say.
      {"UCX_TCP_KEEPIDLE", "inf"},
      {"UCX_KEEPALIVE_INTERVAL", "inf"},
      // A piece and its headers then take one system call.
      {"UCX_TCP_TX_SEG_SIZE", "258k"},
      {"UCX_TCP_RX_SEG_SIZE", "258k"},
  });
  for (auto [name, value] : defaults)
    setenv(name, value, 0);
}

ucx_api load_ucx() {
  set_ucx_defaults();
  void* library = dlopen("libucp.so.0", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw error{fmt::format("UCX could not be loaded: {}", dlerror())};
  ucx_api api;
  auto bind = [&]<class Function>(Function& entry, const char* name) {
    entry = reinterpret_cast<Function>(dlsym(library, name));
    if (entry == nullptr)
      throw error{fmt::format("UCX has no {}; 1.10 or later is needed", name)};
  };
#define ACTORS_BIND_UCX(name) bind(api.name, #name);
  ACTORS_UCX_FUNCTIONS(ACTORS_BIND_UCX)
#undef ACTORS_BIND_UCX
  return api;
}

} // namespace

const ucx_api& ucx_api::load() {
  static const ucx_api api = load_ucx();
  return api;
}

ucp_context_h ucx_api::start_context() const {
  ucp_config_t* config = nullptr;
  check(ucp_config_read(nullptr, nullptr, &config), "read its settings");
  ucp_params_t wanted{};
  wanted.field_mask = UCP_PARAM_FIELD_FEATURES;
  wanted.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
  ucp_context_h context = nullptr;
  ucs_status_t status = ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &wanted, config, &context);
  ucp_config_release(config);
  check(status, "start");
  return context;
}

void ucx_api::check(ucs_status_t status, std::string_view doing) const {
  if (status != UCS_OK)
    throw error{fmt::format("UCX could not {}: {}", doing, ucs_status_string(status))};
}

} // namespace actors::detail
