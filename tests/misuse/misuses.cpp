// From a "rule:" comment to the end of its paragraph, each line must fail to compile, with one
// error that quotes that rule. No other line may fail.

#include <actors/communicator.hpp>
#include <actors/inbox.hpp>

#include <list>

using actors::sum;
using doubles = std::vector<double>;

void elements(actors::communicator& world, std::vector<std::string>& names,
              std::vector<int*>& pointers, std::vector<std::string_view>& views) {
  // rule: an element must be trivially copyable, and neither a pointer nor a view
  world.broadcast(names, 0);
  world.all_reduce(pointers, sum);
  world.all_gather(views, views);
  world.send(names, 1);
  world.recv(pointers, 1);
  world.recv_up_to(names, 1);
  world.check_same(names);
}

struct with_pointer {
  std::string name;
  int* count;
};

struct with_view {
  std::string_view name;
};

class with_secret {
  std::string name_;
};

void values(actors::communicator& world, std::vector<int*>& pointers, std::string_view view,
            std::vector<with_pointer>& nested) {
  // rule: a value must hold no pointer or view, and be a plain aggregate or have actors_fields
  world.broadcast_value("text", 0);
  world.broadcast_value(with_pointer{}, 0, "label");
  world.broadcast_value(with_secret{}, 0);
  world.all_gather_value(view);
  world.gather_value(pointers, 0);
  world.scatter_value(pointers, 0);
  world.exchange(std::vector(2, pointers));
  world.exchange(nested);
  world.send_value("text", 1);
  world.send_value(with_view{}, 1);
  world.async().send_value(nested, 1, actors::tag{7});
  world.recv_value<std::optional<with_view>>(0);
  world.recv_value<std::vector<std::unique_ptr<int>>>(0);

  // rule: recv_up_to needs a contiguous range (vector, array, span) in host memory
  world.recv_up_to(actors::device_span<float>{}, 0);
}

void buffers(actors::communicator& world, double one, doubles& x, const doubles& fixed,
             std::vector<float>& floats, std::list<double>& list, actors::counts sizes) {
  // rule: one value is not a buffer: use a _value call such as all_reduce_value, or a span of one
  world.all_reduce(one, sum);
  world.all_reduce(1.0, sum, "label");
  world.broadcast(one, 0);
  world.reduce(one, sum, 0);
  world.all_gather(one, x);
  world.all_gather_v(one, x, sizes);
  world.reduce_scatter(one, x, sum);
  world.reduce_scatter_v(one, x, sizes, sum);
  world.gather(one, x, 0);
  world.gather_v(one, x, sizes, 0);
  world.scatter(one, x, 0);
  world.scatter_v(one, x, sizes, 0);
  world.all_to_all(one, x);
  world.all_to_all_v(one, sizes, x, sizes, "label");
  world.scan(one, sum);
  world.exclusive_scan(one, sum);
  world.send(one, 1);
  world.send_recv(x, 1, one, 1);

  // rule: a buffer must be a contiguous range (vector, array, span), a device_span or a buffer::as
  world.all_reduce(list, sum);
  world.all_reduce(x.data(), x.size(), sum);

  // rule: a buffer that the call writes must not be const
  world.all_reduce(fixed, sum);
  world.all_gather(x, fixed);
  world.recv(fixed, 0);

  // rule: the input and the output must have the same element type
  world.all_gather(x, floats);

  // rule: a _value call reduces one element: give a container to a call such as all_reduce
  world.all_reduce_value(x, sum);

  // rule: the operator must fit the element type; actors::user_op makes one that does
  world.all_reduce(x, actors::bit_or);
  world.reduce(fixed, x, actors::min_loc, 0);
  world.reduce_value(one, actors::logical_and, 0);
  world.scan_value(one, actors::bit_xor);
  world.exclusive_scan_value(one, actors::bit_and);
}

void numbers(actors::communicator& world, actors::transfers& group, doubles& x) {
  // rule: a number is not a tag: write actors::tag{7}
  world.send(x, 1, 7);
  world.recv(x, 0, 7, "label");
  world.recv_value<doubles>(0, 7);
  world.send_recv(x, 1, x, 1, 7);
  group.send(x, 1, 7);
}

void temporaries(actors::async_communicator& later, actors::transfers& group, doubles& x) {
  // rule: an async call outlives a temporary container: keep the container in a variable
  later.all_reduce(doubles(4), sum).wait();
  later.all_gather(x, doubles(4)).wait();
  later.send(doubles(4), 1).wait();
  group.recv(doubles(4), 1);
}

void messages(actors::inbox<long, std::string>& inbox) {
  // rule: the inbox must list the type of the message
  inbox.send(1, 7);
  inbox.async().send(1, "text");
  inbox.ask<int>(1, 0.5);
}

// These look like the misuses above, and compile.
void near_misses(actors::communicator& world, doubles& x, const doubles& fixed, double one) {
  using sizes = std::vector<std::size_t>;
  world.all_reduce(doubles(4), sum);
  world.all_reduce(fixed, x, actors::reduce_op::bit_or);
  world.all_reduce(std::span{&one, 1}, sum);
  world.all_reduce<doubles&>(x, sum);
  world.send(fixed, 1L, actors::tag{7}, "label");
  world.broadcast_value<std::string>("text", 0);
  world.check_same("text");
  world.check_same(std::string_view{"text"});
  world.exchange(std::vector<doubles>(2));
  world.async().all_reduce(std::span{x}, sum, std::string{"label"}).wait();
  world.async().all_to_all_v(fixed, sizes{1, 1}, x, sizes{1, 1}).wait();
  world.async().broadcast_value(doubles(4), 0).wait();
}
