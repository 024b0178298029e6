#include "transport/ucx/ucx_api.hpp"

#include "actors/error.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <vector>

#include <dlfcn.h>

namespace actors::detail {

namespace {

constexpr const char* library_name = "libucp.so.0";

/// By the name of its variable, without `UCX_`.
struct ucx_setting {
  std::string name;
  std::string value;
};

const char* users_value(std::string_view name) {
  return std::getenv(fmt::format("UCX_{}", name).c_str());
}

/// Has settings in the environment while it lives, unless the user has them there.
class temporary_variables {
public:
  temporary_variables() = default;
  temporary_variables(const temporary_variables&) = delete;
  temporary_variables& operator=(const temporary_variables&) = delete;

  ~temporary_variables() {
    for (const std::string& each : names_)
      unsetenv(each.c_str());
  }

  void add(const ucx_setting& wanted) {
    if (users_value(wanted.name) == nullptr)
      setenv(names_.emplace_back("UCX_" + wanted.name).c_str(), wanted.value.c_str(), 0);
  }

private:
  std::vector<std::string> names_;
};

// These settings are the whole process's, and UCX acts on them as it loads.
void* open_library() {
  if (void* loaded = dlopen(library_name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD))
    return loaded;
  temporary_variables variables;
  // It would install signal handlers and patch mmap.
  variables.add({"HANDLE_ERRORS", "none"});
  variables.add({"DEBUG_SIGNO", "0"});
  variables.add({"MEM_EVENTS", "no"});
  // It would write to standard output, also of a peer that the job has recovered from.
  variables.add({"LOG_FILE", "stderr"});
  variables.add({"LOG_LEVEL", "fatal"});
  void* library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw error{fmt::format("UCX could not be loaded: {}", dlerror())};
  return library;
}

std::pair<unsigned, unsigned> version_of(const ucx_api& ucx) {
  std::pair<unsigned, unsigned> version;
  unsigned release = 0;
  ucx.ucp_get_version(&version.first, &version.second, &release);
  return version;
}

ucx_api load_ucx() {
  void* library = open_library();
  ucx_api api;
  auto bind = [&]<class Function>(Function& entry, const char* name) {
    entry = reinterpret_cast<Function>(dlsym(library, name));
    if (entry == nullptr)
      throw error{fmt::format("UCX has no {}; 1.11 or later is needed", name)};
  };
#define ACTORS_BIND_UCX(name) bind(api.name, #name);
  ACTORS_UCX_FUNCTIONS(ACTORS_BIND_UCX)
#undef ACTORS_BIND_UCX
  if (auto [major, minor] = version_of(api); std::pair{major, minor} < std::pair{1U, 11U})
    throw error{fmt::format("UCX is version {}.{}; 1.11 or later is needed", major, minor)};
  return api;
}

// With segments of this size, a piece and its headers take one system call. UCX does not start if
// it may send larger ones than it can receive, so one size gives way if the user sets the other.
std::vector<ucx_setting> tcp_settings(const ucx_api& ucx) {
  constexpr std::size_t segment_bytes = std::size_t{258} << 10U;
  auto size_of = [&](std::string_view name) {
    std::size_t bytes = segment_bytes;
    if (const char* text = users_value(name))
      ucx.check(ucx.ucs_str_to_memunits(text, &bytes), fmt::format("read UCX_{}", name));
    return bytes;
  };
  return {{"CONN_NB", "y"},
          {"KEEPIDLE", "inf"},
          {"TX_SEG_SIZE", std::to_string(std::min(segment_bytes, size_of("TCP_RX_SEG_SIZE")))},
          {"RX_SEG_SIZE", std::to_string(std::max(segment_bytes, size_of("TCP_TX_SEG_SIZE")))}};
}

} // namespace

const ucx_api& ucx_api::load() {
  static const ucx_api api = load_ucx();
  return api;
}

ucx_worker ucx_api::start_worker(std::size_t peers) const {
  ucp_config_t* read = nullptr;
  check(ucp_config_read(nullptr, nullptr, &read), "read its settings");
  std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)> config{read, ucp_config_release};
  auto prefer = [&](const std::string& variable, const std::string& key, const std::string& value) {
    if (users_value(variable) == nullptr)
      check(ucp_config_modify(config.get(), key.c_str(), value.c_str()), "set UCX_" + variable);
  };
  // Network namespaces would pass for one host, and GPUs would be touched.
  prefer("TLS", "TLS", "^sm,cuda,rocm");
  // How long a peer may be silent is for `lost_after` to say.
  prefer("KEEPALIVE_INTERVAL", "KEEPALIVE_INTERVAL", "inf");

  // A transport's settings can be given here from 1.12 on, and have its prefix from 1.17 on.
  temporary_variables variables;
  for (const auto& [name, value] : tcp_settings(*this)) {
    std::string prefixed = "TCP_" + name;
    if (version_of(*this) < std::pair{1U, 12U})
      variables.add({prefixed, value});
    else
      prefer(prefixed, version_of(*this) < std::pair{1U, 17U} ? name : prefixed, value);
  }

  ucp_params_t features{};
  features.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
  features.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
  features.estimated_num_eps = peers;
  ucp_context_h context = nullptr;
  check(ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &features, config.get(), &context), "start");
  ucx_worker started{{context, ucp_cleanup}, {nullptr, ucp_worker_destroy}};

  ucp_worker_params_t mode{};
  mode.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  mode.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  ucp_worker_h worker = nullptr;
  check(ucp_worker_create(context, &mode, &worker), "make a worker");
  started.handle.reset(worker);
  return started;
}

void ucx_api::check(ucs_status_t status, std::string_view doing) const {
  if (status != UCS_OK)
    throw error{fmt::format("UCX could not {}: {}", doing, ucs_status_string(status))};
}

} // namespace actors::detail
