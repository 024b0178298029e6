#include "layer/threads.hpp"

#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include <sys/prctl.h>
#include <unistd.h>

namespace check {

namespace {

/// It is never destroyed, since the hook may be called as the process exits.
const std::set<int>* library_threads = nullptr;

std::set<int> all_threads() {
  std::set<int> ids;
  std::error_code failure;
  for (std::filesystem::directory_iterator each{"/proc/self/task", failure}, end; each != end;
       each.increment(failure))
    ids.insert(std::stoi(each->path().filename()));
  return ids;
}

std::string thread_name(int id) {
  std::string name;
  std::getline(std::ifstream{"/proc/self/task/" + std::to_string(id) + "/comm"}, name);
  return name;
}

} // namespace

int initialize_noting_threads(const intercepted_call& call) {
  std::set<int> earlier = all_threads();
  // The program's other threads may start more meanwhile. A thread inherits its starter's name, so
  // this one goes by another for so long.
  std::set<std::string> program_names;
  for (int id : earlier)
    if (id != gettid())
      program_names.insert(thread_name(id));
  std::string own_name = thread_name(gettid());
  if (!program_names.empty())
    prctl(PR_SET_NAME, "MPI_Init");
  int result = call.proceed();
  if (!program_names.empty())
    prctl(PR_SET_NAME, own_name.c_str());

  auto* started = new std::set<int>;
  for (int id : all_threads())
    if (!earlier.contains(id) && !program_names.contains(thread_name(id)))
      started->insert(id);
  library_threads = started;
  return result;
}

std::size_t list_program_threads(void*, int* ids, std::size_t room) {
  std::size_t count = 0;
  for (int id : all_threads())
    if (!library_threads->contains(id) && count++ < room)
      ids[count - 1] = id;
  return count;
}

} // namespace check
