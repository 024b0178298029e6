// Where the public templates enter the compiled core.

#include "actors/detail/caller.hpp"
#include "collectives/call_rules.hpp"
#include "collectives/request_state.hpp"

namespace actors::detail {

namespace {

void require_ranks(const member* self, std::span<const call_args> args, const call_info& info) {
  if (self == nullptr)
    refuse({args.empty() ? call_args{.what = operation::send} : args.front(), {}, info.site()},
           "the communicator has no ranks");
}

[[gnu::noinline]] void perform_on_device(member& self, call_list calls) {
  device_request_handle whole = self.owner()->gpu_calls().prepare(calls, device_goal::launched);
  self.owner()->perform(calls);
  whole->conclude(whole->buffer_streams());
}

void perform_calls(member& self, call_list calls) {
  bool uses_device = false;
  for (pending_call& each : calls) {
    each.is_blocking = calls.size() == 1;
    self.prepare(each.made);
    uses_device |= each.made.on_device;
  }
  if (uses_device) [[unlikely]]
    perform_on_device(self, calls);
  else
    self.owner()->perform(calls);
  throw_if_aborted(*self.owner(), calls);
}

} // namespace

void perform(member* self, const call_args& args, const call_info& info) {
  require_ranks(self, {&args, 1}, info);
  pending_call made{args, info.label(), info.site(), self->queue()};
  perform_calls(*self, {&made, 1});
}

void perform(member* self, std::span<const call_args> args, const call_info& info) {
  require_ranks(self, args, info);
  // The list is kept for the next call, so that a healthy one allocates nothing.
  std::vector<pending_call> calls = std::move(self->spare_calls);
  calls.clear();
  for (const call_args& each : args)
    calls.emplace_back(each, info.label(), info.site(), self->queue());
  if (!calls.empty())
    perform_calls(*self, calls);
  self->spare_calls = std::move(calls);
}

request_handle start(const std::shared_ptr<member>& self, std::span<const call_args> args,
                     const call_info& info, std::unique_ptr<held_values> values) {
  require_ranks(self.get(), args, info);
  return request_handle{new request_state{self, args, info, std::move(values)}};
}

} // namespace actors::detail
