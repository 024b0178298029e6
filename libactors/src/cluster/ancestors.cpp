#include "cluster/ancestors.hpp"

#include "transport/descriptor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>
#include <set>

#include <sys/mman.h>

namespace actors::detail {

namespace {

int parent_of(int pid) {
  constexpr std::string_view field = "PPid:";
  std::ifstream status{fmt::format("/proc/{}/status", pid)};
  for (std::string line; std::getline(status, line);)
    if (line.starts_with(field))
      return std::stoi(line.substr(field.size()));
  return 0;
}

} // namespace

bool was_started_with(int pid, std::span<const char* const> variables) {
  std::map<std::string, std::string> theirs;
  std::ifstream file{fmt::format("/proc/{}/environ", pid)};
  for (std::string entry; std::getline(file, entry, '\0');)
    if (std::size_t sign = entry.find('='); sign != std::string::npos)
      theirs.emplace(entry.substr(0, sign), entry.substr(sign + 1));
  return std::ranges::all_of(variables,
                             [&](const char* name) { return theirs[name] == variable_text(name); });
}

std::vector<int> ancestors_sharing(std::span<const char* const> variables) {
  std::vector<int> found;
  for (int pid = getppid(); pid > 0 && was_started_with(pid, variables); pid = parent_of(pid))
    found.push_back(pid);
  return found;
}

// The mark is the name of a mapping. It takes no descriptor, and unlike a variable it can be set
// while other threads run.
void mark_this_process(const std::string& mark) {
  static std::mutex mutex;
  static std::set<std::string> marks;
  std::scoped_lock lock{mutex};
  if (marks.contains(mark))
    return;
  descriptor file{memfd_create(mark.c_str(), MFD_CLOEXEC)};
  if (file && mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.get(), 0) != MAP_FAILED)
    marks.insert(mark);
}

bool has_mark(int pid, std::string_view mark) {
  std::ifstream mappings{fmt::format("/proc/{}/maps", pid)};
  for (std::string line; std::getline(mappings, line);)
    if (line.find(mark) != std::string::npos)
      return true;
  return false;
}

std::string variable_text(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

} // namespace actors::detail
