// Where the "processes" of a test are threads, each would map its host's segment at an address of
// its own, and ThreadSanitizer would take those for different memory. The linker puts these
// functions in the place of `mmap` and `munmap`, so that all share one mapping.

#include <algorithm>
#include <map>
#include <mutex>

#include <sys/mman.h>
#include <sys/stat.h>

// NOLINTBEGIN(misc-use-internal-linkage): the linker refers to them
void* real_map(void* at, std::size_t bytes, int access, int flags, int file,
               off_t offset) asm("__real_mmap");
int real_unmap(void* at, std::size_t bytes) asm("__real_munmap");
void* map_once(void* at, std::size_t bytes, int access, int flags, int file,
               off_t offset) asm("__wrap_mmap");
int unmap_once(void* at, std::size_t bytes) asm("__wrap_munmap");
// NOLINTEND(misc-use-internal-linkage)

namespace {

struct mapping {
  void* address = nullptr;
  int users = 0;
};

std::mutex mappings_mutex;
std::map<std::tuple<dev_t, ino_t, off_t>, mapping> mappings;

} // namespace

void* map_once(void* at, std::size_t bytes, int access, int flags, int file, off_t offset) {
  struct stat facts{};
  if ((flags & MAP_SHARED) == 0 || fstat(file, &facts) != 0)
    return real_map(at, bytes, access, flags, file, offset);
  std::scoped_lock lock{mappings_mutex};
  mapping& shared = mappings[{facts.st_dev, facts.st_ino, offset}];
  if (shared.users++ == 0)
    shared.address = real_map(at, bytes, access, flags, file, offset);
  return shared.address;
}

int unmap_once(void* at, std::size_t bytes) {
  std::scoped_lock lock{mappings_mutex};
  auto found =
      std::ranges::find(mappings, at, [](const auto& each) { return each.second.address; });
  if (found != mappings.end() && --found->second.users > 0)
    return 0;
  if (found != mappings.end())
    mappings.erase(found);
  return real_unmap(at, bytes);
}
