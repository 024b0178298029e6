#include "transport/shared/memory_file.hpp"

#include "actors/error.hpp"
#include "device/text.hpp"

#include <fmt/format.h>

#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace actors::detail {

namespace {

[[noreturn]] void lack_memory(std::size_t bytes) {
  throw error{fmt::format("the ranks of this host need {} of address space to share, little of "
                          "which is ever used: {}; raise ulimit -v and ulimit -f, or set "
                          "ACTORS_TRANSPORT=mailbox",
                          size_text(bytes), std::generic_category().message(errno))};
}

// Beyond this limit a file that grows would raise SIGXFSZ.
void check_file_limit(std::size_t bytes) {
  if (rlimit largest{}; getrlimit(RLIMIT_FSIZE, &largest) == 0 && largest.rlim_cur < bytes) {
    errno = EFBIG;
    lack_memory(bytes);
  }
}

} // namespace

void unmapper::operator()(std::byte* start) const {
  munmap(start, bytes);
}

descriptor create_memory_file(std::size_t bytes) {
  check_file_limit(bytes);
  descriptor file{memfd_create("actors", MFD_CLOEXEC)};
  if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 ||
      ftruncate(file.get(), static_cast<off_t>(bytes)) != 0)
    lack_memory(bytes);
  return file;
}

void extend_memory_file(const descriptor& file, std::size_t end) {
  check_file_limit(end);
  while (fallocate(file.get(), 0, static_cast<off_t>(end - 1), 1) != 0)
    if (errno != EINTR)
      lack_memory(end);
}

mapping map_memory_file(const descriptor& file, std::size_t offset, std::size_t bytes,
                        map_access access) {
  void* start =
      mmap(nullptr, bytes, access == map_access::read ? PROT_READ : PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_NORESERVE, file.get(), static_cast<off_t>(offset));
  if (start == MAP_FAILED)
    lack_memory(offset + bytes);
  madvise(start, bytes, MADV_DONTDUMP);
  return {static_cast<std::byte*>(start), {bytes}};
}

void allow_writing(std::span<std::byte> part) {
  if (mprotect(part.data(), part.size(), PROT_READ | PROT_WRITE) != 0)
    lack_memory(part.size());
}

} // namespace actors::detail
