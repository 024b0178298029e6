#include "announce/announced_settings.hpp"

#include "cluster/directions.hpp"
#include "cluster/launcher_store.hpp"

#include <limits>

namespace actors::detail {

namespace {

/// Passes a text on by the program's broadcast.
class broadcast_store final : public launcher_store {
public:
  broadcast_store(const actors_job& place, void* context) : place_(place), context_(context) {}

  std::optional<std::string> share(const std::string& own) override {
    std::string text = own;
    pass_on(text);
    return text;
  }

  void pass_on(std::string& text) const {
    text.resize(longest_shared_text + 1);
    if (place_.broadcast == nullptr)
      throw usage_error{"a job of several processes needs a broadcast"};
    if (int code = place_.broadcast(context_, text.data(), text.size()); code != 0)
      throw error{"the broadcast that starts the job failed with the code " + std::to_string(code)};
    text.resize(std::min(text.find('\0'), text.size()));
  }

private:
  actors_job place_;
  void* context_;
};

// The checks must leave the program as it is: they end no job that is only slow, and keep away from
// its GPUs and from the UCX that its own library may have loaded.
announced_settings resolve_quietly(options given) {
  if (given.ranks.value_or(1) != 1)
    throw usage_error{"an announcer has one rank in each process"};
  given.ranks = 1;
  given.device = device_choice::parse("cpu");
  given = with_variables(std::move(given));
  given.signal_handlers = given.signal_handlers.value_or(true);
  given.ucx = given.ucx.value_or(false);
  if (!given.lost_after)
    given.lost_after = given.timeout.value_or(seconds{std::numeric_limits<double>::infinity()});
  announced_settings all{
      resolve_locally(given, launcher_rule::joined), given.wait_for_agreement.value_or(false), {}};
  all.spares_late_ranks = !given.timeout;
  all.terms = "announced calls";
  all.summary = false;
  all.trace.clear();
  return all;
}

} // namespace

announced_settings resolve_for_announcer(const options& given) {
  announced_settings all = resolve_quietly(given);
  get_directions(all);
  return all;
}

announced_settings resolve_for_announcer(const options& given, const actors_job& place,
                                         void* context) {
  auto store = std::make_shared<broadcast_store>(place, context);
  options placed = given;
  placed.ticket = {.process = place.rank, .processes = place.size};
  if (place.size > 1)
    placed.ticket->broadcast = [store](std::string& text) { store->pass_on(text); };
  announced_settings all = resolve_quietly(std::move(placed));
  all.watches_exit = place.handles_exit == 0;
  if (place.size > 1 && place.is_on_one_host == 0)
    all.reserved_port = get_directions(all, *store);
  return all;
}

} // namespace actors::detail
