#include "start.hpp"

#include "common/file.hpp"
#include "common/input_error.hpp"
#include "common/program.hpp"
#include "picture.hpp"

namespace heat {

namespace {

checkpoint read_start(const settings& chosen) {
  if (const std::string& path = chosen.checkpoints.restart_path; !path.empty())
    return read_checkpoint(app::open_to_read(path).get(), path);
  progress reached{chosen.size.value_or(default_size), 0, chosen.rate.value_or(default_rate)};
  if (chosen.image_path.empty())
    return {reached, {}};
  field image = read_picture(chosen.image_path);
  reached.size = image.size;
  return {reached, std::move(image.cells)};
}

void require_fit(const progress& reached, const settings& chosen) {
  auto refuse = [&](const std::string& problem) {
    const std::string& restart_path = chosen.checkpoints.restart_path;
    throw app::input_error{restart_path.empty() ? chosen.image_path : restart_path, problem};
  };
  if (chosen.size && chosen.size != reached.size)
    refuse(fmt::format("it is {}, but --size is {}", to_string(reached.size),
                       to_string(*chosen.size)));
  if (chosen.rate && chosen.rate != reached.rate)
    refuse(fmt::format("its rate is {}, but --rate is {}", reached.rate, *chosen.rate));
  if (reached.step > chosen.steps)
    refuse(fmt::format("it is at step {}, past --steps {}, which counts from the first start",
                       reached.step, chosen.steps));
}

} // namespace

starting_point load_start(actors::device_context& device, const actors::communicator& ranks,
                          const settings& chosen) {
  checkpoint read;
  auto read_files = [&] {
    read = read_start(chosen);
    require_fit(read.reached, chosen);
  };
  app::on_first_rank(ranks, read_files, "read");
  progress reached = ranks.broadcast_value(read.reached, 0, "start");
  actors::sharded_array cells = make_field(device, ranks, reached.size);
  if (chosen.checkpoints.restart_path.empty() && chosen.image_path.empty())
    draw(chosen.shown, cells);
  else
    cells.scatter(actors::buffer::view(std::span{read.cells}), 0, "start");
  return {reached, std::move(cells)};
}

} // namespace heat
