// Counts the lines of the files on the command line. Each rank reads some of them, and files that
// cannot be read are reported once, with their ranks.

#include <actors/actors.hpp>

#include <cstdio>
#include <fstream>

namespace {

long count_lines(const std::string& path) {
  std::ifstream file{path};
  if (!file)
    throw std::runtime_error{"cannot open " + path};
  long lines = 0;
  for (std::string line; std::getline(file, line);)
    ++lines;
  return lines;
}

} // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> paths(argv + 1, argv + argc);
  actors::run({}, [&](actors::rank_context& self) {
    actors::communicator& world = self.world();
    long lines = 0;
    std::vector<std::string> own = actors::file_share(world, paths);
    actors::success_report read = actors::all_succeeded(world, [&] {
      for (const std::string& path : own)
        lines += count_lines(path);
    });
    if (!read && world.rank() == 0)
      std::puts(read.to_string().c_str());
    lines = world.all_reduce_value(lines, actors::sum, "lines");
    if (world.rank() == 0)
      std::printf("%ld lines\n", lines);
  });
}
