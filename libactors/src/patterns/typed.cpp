#include "patterns/typed.hpp"

namespace actors::patterns {

void add_send(transfers& group, const buffer& data, int to) {
  with_type(data.type(), [&]<class T>(T) { group.send(data.as<T>(), to, pattern_tag); });
}

void add_recv(transfers& group, const buffer& data, int from) {
  with_type(data.type(), [&]<class T>(T) { group.recv(data.as<T>(), from, pattern_tag); });
}

buffer zeros_like(device_context& device, const buffer& like, buffer_shape shape) {
  buffer made;
  with_type(like.type(), [&](auto zero) { made = device.full(shape, zero, like.memory()); });
  return made;
}

buffer allocate_like(device_context& device, const buffer& like, buffer_shape shape) {
  return device.allocate(like.type(), std::move(shape), like.memory());
}

buffer flat(const buffer& data) {
  return data.reshape({data.size()});
}

bool is_on_gpu(const buffer& data) {
  return data.memory() == memory_kind::device;
}

checked_fields fields_of(std::string_view pattern, const buffer& data, const call_info& info) {
  checked_fields fields{info};
  fields.add("call", pattern).add("type", detail::facts_of(data.type()).name);
  if (is_on_gpu(data))
    fields.add("memory", "device");
  return fields;
}

} // namespace actors::patterns
