#include "engine/scratch_file.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include <unistd.h>

namespace fit {

// /tmp is often held in memory, which is what streaming is meant to spare.
scratch_file::scratch_file() {
  const char* chosen = std::getenv("TMPDIR");
  folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
  std::string name = folder_ + "/actors-fit-XXXXXX";
  int descriptor = mkstemp(name.data());
  if (descriptor < 0)
    fail("create");
  unlink(name.c_str());
  file_.reset(fdopen(descriptor, "w+b"));
  if (!file_) {
    close(descriptor);
    fail("open");
  }
}

void scratch_file::append(std::span<const std::byte> bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size())
    fail("write");
}

void scratch_file::rewind() {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0)
    fail("write");
}

void scratch_file::read(std::span<std::byte> bytes) {
  if (std::fread(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size())
    fail("read");
}

void scratch_file::fail(const char* action) const {
  app::throw_system_error(fmt::format(
      "the events do not fit in --host-memory, and the program cannot {} a scratch file in {} "
      "(TMPDIR chooses the folder)",
      action, folder_));
}

} // namespace fit
