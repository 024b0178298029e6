#include "device/cuda/entry_points.hpp"

#include <nvtx3/nvToolsExt.h>

#include <string>

#include <dlfcn.h>

namespace actors::detail {

namespace {

struct nccl_library {
  void* handle = nullptr;
  std::string failure;
};

// It is never unloaded, since NCCL leaves threads of its own running. If the program already has
// an NCCL, that is the one that this finds.
const nccl_library& system_nccl() {
  static const nccl_library library = [] {
    void* handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    const char* failure = handle == nullptr ? dlerror() : nullptr;
    return nccl_library{handle, failure == nullptr ? "" : failure};
  }();
  return library;
}

// It is called only once the runtime has found a GPU, and so has loaded the driver.
void* find_in_driver(const char* name) {
  return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL), name);
}

entry_points system_entry_points() {
  entry_points table;
#define ACTORS_BIND(name) table.name = &::name;
  ACTORS_CUDA_FUNCTIONS(ACTORS_BIND)
  ACTORS_BIND(cudaMalloc)
  ACTORS_BIND(cudaHostAlloc)
#undef ACTORS_BIND
#define ACTORS_BIND(name)                                                                          \
  table.name = [](auto... arguments) {                                                             \
    static auto* const found = reinterpret_cast<decltype(&::name)>(find_in_driver(#name));         \
    return found(arguments...);                                                                    \
  };
  ACTORS_DRIVER_FUNCTIONS(ACTORS_BIND)
#undef ACTORS_BIND
  table.push_range = [](const char* name) { nvtxRangePushA(name); };
  table.pop_range = [] { nvtxRangePop(); };
  table.load_nccl = [] {
    return system_nccl().handle == nullptr ? system_nccl().failure.c_str() : nullptr;
  };
  table.find_in_nccl = [](const char* name) { return dlsym(system_nccl().handle, name); };
  return table;
}

} // namespace

entry_points& cuda() {
  static entry_points table = system_entry_points();
  return table;
}

} // namespace actors::detail
