#include "preload/loader.hpp"

#include "preload/symbols.hpp"
#include "start_notice.hpp"

#include <climits>
#include <cstdarg>
#include <cstdio>
#include <string_view>

#include <pthread.h>

namespace check {

namespace {

using path = std::array<char, PATH_MAX>;

/// The layers, each with the words by which its MPI calls itself and the number of its ABI.
struct known_mpi {
  const char* layer;
  const char* title;
  const char* abi;
};

constexpr std::array known_mpis{known_mpi{"openmpi", "Open MPI", ".so.40"},
                                known_mpi{"mpich", "MPICH", ".so.12"}};

pthread_once_t loaded = PTHREAD_ONCE_INIT;
const void* mpi_base = nullptr;
decltype(&actors_check_wrapper) layer_wrappers = nullptr;

const char* choose_layer(void* get_version, const char* file) {
  if (const char* chosen = std::getenv("ACTORS_CHECK_MPI"); chosen != nullptr && *chosen != '\0') {
    // The handles of one are pointers and of the other integers, so the wrong layer would crash.
    bool has_pointers = find_symbol("ompi_mpi_comm_world") != nullptr;
    if (std::strcmp(chosen, has_pointers ? "openmpi" : "mpich") != 0)
      refuse("the layer for %s was asked for, but it does not fit %s", chosen, file);
    return chosen;
  }
  // MPICH's MPI_MAX_LIBRARY_VERSION_STRING is the larger.
  static std::array<char, 8192 + 1> version;
  int length = 0;
  reinterpret_cast<int (*)(char*, int*)>(get_version)(version.data(), &length);
  path real{};
  const char* versioned = realpath(file, real.data()) != nullptr ? real.data() : file;
  for (const known_mpi& each : known_mpis)
    if (std::string_view{version.data()}.starts_with(each.title) &&
        (std::strstr(file, each.abi) != nullptr || std::strstr(versioned, each.abi) != nullptr))
      return each.layer;
  refuse("%s is an unknown MPI (%.*s). If it has the ABI of Open MPI or MPICH, say which with "
         "--mpi openmpi or --mpi mpich",
         file, static_cast<int>(std::strcspn(version.data(), ",\n")), version.data());
}

void load_layer() {
  void* get_version = find_symbol("PMPI_Get_library_version");
  if (get_version == nullptr)
    refuse("the program uses an unknown MPI, which has no PMPI_Get_library_version");
  Dl_info mpi = library_of(get_version);
  mpi_base = mpi.dli_fbase;
  const char* layer = choose_layer(get_version, mpi.dli_fname);

  const char* own = own_library().dli_fname;
  path file{};
  std::snprintf(file.data(), file.size(), "%.*s-%s.so",
                static_cast<int>(std::strlen(own) - std::strlen(".so")), own, layer);
  if (access(file.data(), F_OK) != 0)
    refuse(
        "the program uses %s, but %s is missing. Build libactors with that MPI's mpicc installed",
        mpi.dli_fname, file.data());
  // A layer links no MPI, so that it cannot bring in a second one. It takes the program's.
  dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* handle = dlopen(file.data(), RTLD_NOW);
  void* found = handle != nullptr ? dlsym(handle, "actors_check_wrapper") : nullptr;
  if (found == nullptr)
    refuse("cannot load the layer for %s: %s", mpi.dli_fname, dlerror());
  layer_wrappers = reinterpret_cast<decltype(layer_wrappers)>(found);
  restore_weak_references();
}

} // namespace

void refuse(const char* format, ...) {
  std::array<char, 1024> cause{};
  va_list values;
  va_start(values, format);
  std::vsnprintf(cause.data(), cause.size(), format, values);
  va_end(values);
  std::fprintf(stderr, "actors check: %s\n", cause.data());
  send_start_notice();
  std::fflush(nullptr);
  _exit(1);
}

bool is_in_mpi(const void* address) {
  pthread_once(&loaded, load_layer);
  return library_of(address).dli_fbase == mpi_base;
}

wrapper find_wrapper(const char* name) {
  pthread_once(&loaded, load_layer);
  return layer_wrappers(name);
}

} // namespace check
