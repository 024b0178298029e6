#pragma once

// The communicators that are checked: the intracommunicators whose members are all in this job.

#include "layer/arguments.hpp"

#include <actors/announce.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace check {

/// The members that a neighbourhood collective takes from and gives to, in the order of its
/// buffers.
struct neighborhood {
  std::vector<int> sources;
  std::vector<int> destinations;
};

/// An open communicator of the announcer.
class communicator {
public:
  /// @param origin The same in all members, and for no other communicator of these members.
  /// @param title What reports call it.
  /// @param ranks The members' ranks in MPI_COMM_WORLD, with this one among them.
  communicator(std::uint64_t origin, std::string title, std::vector<int> ranks);
  communicator(const communicator&) = delete;
  communicator& operator=(const communicator&) = delete;
  ~communicator();

  int size() const { return static_cast<int>(members.size()); }

  /// Null if it has no topology.
  const neighborhood* neighbors();

  std::uint64_t key;
  std::string name;
  std::vector<int> members;
  /// This process's place among the members.
  int rank;
  actors_communicator id;
  MPI_Comm handle = MPI_COMM_NULL;

private:
  std::optional<neighborhood> neighbors_;
};

/// Null if this call on it is not to be checked.
communicator* find_communicator(MPI_Comm handle);

/// Checks the calls on `handle` until it is freed.
void track(MPI_Comm handle, std::unique_ptr<communicator> opened);

/// The ranks in MPI_COMM_WORLD of a group that this process is in. It is empty if the group is not
/// such, or reaches into another job.
std::vector<int> group_members(MPI_Group group);

/// The same for an intracommunicator's group.
std::vector<int> members_of(MPI_Comm handle);

} // namespace check
