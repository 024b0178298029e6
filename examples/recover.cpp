// Under `actors run -n 4`, one process is killed and the others finish the work.

#include <actors/actors.hpp>

#include <csignal>
#include <cstdio>

int main() {
  actors::run({}, [](actors::rank_context& self) {
    for (actors::communicator group = self.world();; group = group.shrink()) {
      try {
        if (self.world().rank() == 2 && std::getenv("ACTORS_PROCESS") != nullptr)
          std::raise(SIGKILL);
        int workers = group.all_reduce_value(1, actors::sum);
        if (group.rank() == 0)
          std::printf("%d of %d ranks finished\n", workers, self.world().size());
        return;
      } catch (const actors::group_error& error) {
        if (error.kind() != actors::fault::lost)
          throw;
      }
    }
  });
}
