// Mistakes that one rank can see alone: at compile time, or as a usage_error.

#include "support/jobs.hpp"

#include <complex>
#include <deque>
#include <list>

namespace usage {
namespace {

using namespace support;
using actors::communicator;
using doubles = std::vector<double>;

template <class Data>
concept broadcasts = requires(communicator world, Data data) { world.broadcast(data, 0); };

template <class T>
concept broadcasts_value =
    requires(communicator world, T value) { world.broadcast_value(value, 0); };

template <class T, auto Op>
concept reduces = requires(communicator world, std::vector<T> data) { world.all_reduce(data, Op); };

template <auto Op>
concept scans = requires(communicator world, doubles data) { world.scan(data, Op); };

template <class In, class Out>
concept gathers = requires(communicator world, In in, Out out) { world.all_gather(in, out); };

template <class Label>
concept labels = requires(communicator world, Label label) { world.barrier(label); };

template <class World>
concept labels_with_zero = requires(World world) { world.barrier(0); };

template <class Data>
concept starts = requires(communicator world) { world.async().broadcast(std::declval<Data>(), 0); };

template <class Data>
concept starts_send = requires(communicator world) { world.async().send(std::declval<Data>(), 0); };

template <class T, class Function>
concept user_reduces = requires(communicator world, T value, actors::user_op<Function> op) {
  world.all_reduce_value(value, op);
};

struct point {
  float x;
  float y;
};

// Each refusal stands beside a call that differs only in what is refused, and compiles.
static_assert(broadcasts<std::vector<point>> && broadcasts<std::array<int, 3>>);
static_assert(!broadcasts<std::vector<int*>> && !broadcasts<std::vector<std::string>>);
static_assert(!broadcasts<std::vector<std::string_view>> &&
              !broadcasts<std::vector<std::span<int>>>);
static_assert(!broadcasts<std::vector<std::array<int*, 2>>>);
static_assert(!broadcasts<std::vector<std::reference_wrapper<int>>>);
static_assert(!broadcasts<std::list<int>> && !broadcasts<std::deque<int>> &&
              !broadcasts<std::vector<bool>>);
static_assert(broadcasts<std::span<int>> && !broadcasts<std::span<const int>> &&
              !broadcasts<const doubles>);
static_assert(broadcasts_value<std::string> && broadcasts_value<point>);
static_assert(!broadcasts_value<const char*> && !broadcasts_value<std::string_view>);

static_assert(reduces<int, actors::bit_and> && !reduces<double, actors::bit_and>);
static_assert(reduces<int, actors::logical_or> && !reduces<float, actors::logical_or>);
static_assert(reduces<std::complex<float>, actors::sum> &&
              !reduces<std::complex<float>, actors::max>);
static_assert(reduces<actors::located<float>, actors::min_loc> && !reduces<float, actors::min_loc>);
static_assert(!reduces<actors::located<float>, actors::sum> && !reduces<point, actors::sum>);
static_assert(scans<actors::sum> && !scans<actors::avg>);
static_assert(user_reduces<int, std::plus<>> && !user_reduces<point, std::plus<>>);

static_assert(gathers<std::vector<long>, std::vector<long long>>);
static_assert(!gathers<doubles, std::vector<float>> &&
              !gathers<std::vector<int>, std::vector<unsigned>>);

static_assert(labels<const char*> && labels<std::string> && labels<std::string_view>);
static_assert(!labels<int> && !labels<std::nullptr_t> && !labels_with_zero<communicator>);

static_assert(starts<doubles&> && starts<std::span<double>> && !starts<doubles>);
static_assert(starts_send<const doubles&> && !starts_send<doubles> && !starts_send<const doubles>);

static_assert(!std::copyable<actors::request> && std::movable<actors::request>);
static_assert(!std::copyable<actors::result<int>> && std::movable<actors::result<int>>);
static_assert(!std::copyable<actors::task<>> && std::movable<actors::task<>>);
static_assert(std::is_nothrow_destructible_v<actors::request>);

TEST_CASE("a local mistake names the call and the cause, and leaves the communicator usable") {
  run_everywhere({3}, [](communicator& world) {
    doubles two(2);
    doubles five(5);
    doubles six(6);
    using sizes = std::vector<std::size_t>;
    auto refuses = [](const std::string& message, const std::function<void()>& work) {
      CHECK(text(refusal_of(work)) == holds(message));
    };
    if (world.rank() == 1) {
      refuses("broadcast at usage_test.cpp:", [&] { world.broadcast(two, 3); });
      refuses("root -1 is out of range for a communicator of 3",
              [&] { world.reduce(two, actors::sum, -1); });
      refuses("root 7 is out of range", [&] { world.broadcast_value(std::string{}, 7); });
      refuses("rank 3 is out of range", [&] { world.send(two, 3); });
      refuses("output has 5 elements, but 3 ranks of 2 need 6",
              [&] { world.all_gather(two, five); });
      refuses("input has 5 elements, but 3 ranks of 2 need 6",
              [&] { world.scatter(five, two, 1); });
      refuses("input has 2 elements, but 3 ranks of 1 need 3",
              [&] { world.scatter_value(two, 1); });
      refuses("output has 5 elements, but needs 2",
              [&] { world.all_reduce(two, five, actors::sum); });
      refuses("5 elements do not divide among 3 ranks", [&] { world.all_to_all(five, six); });
      refuses("overlap", [&] { world.all_to_all(six, six); });
      refuses("overlap", [&] { world.all_gather(std::span{six}.first(2), six); });
      refuses("overlap",
              [&] { world.scan(std::span{six}.first(5), std::span{six}.last(5), actors::sum); });
      refuses("one count for each of 3 ranks, but has 2",
              [&] { world.all_gather_v(two, five, sizes{3, 2}); });
      refuses("its counts add up to 6", [&] { world.all_gather_v(two, five, sizes{2, 2, 2}); });
      refuses("input has 2 elements, but needs 1",
              [&] { world.all_gather_v(two, five, sizes{2, 1, 2}); });
      refuses("is one negative?",
              [&] { world.all_gather_v(two, five, sizes{4, 2, std::size_t(-1)}); });
      refuses("sends 1 elements to itself, but expects 2",
              [&] { world.all_to_all_v(five, sizes{2, 1, 2}, six, sizes{2, 2, 2}); });
      refuses("one parcel for each of 3 ranks, but has 2",
              [&] { world.exchange(std::vector<ranks>(2)); });
      refuses("bit_or does not apply to f64",
              [&] { world.all_reduce(two, actors::reduce_op::bit_or); });
      refuses("avg has no running total", [&] { world.scan(two, actors::reduce_op::avg); });
      refuses("actors::no_color", [&] { world.split(-1, 0); });
      refuses("root 3", [&] { world.async().broadcast(two, 3).wait(); });
      refuses("shares memory with its own send", [&] { world.send_recv(two, 0, two, 0); });
      refuses("has no ranks", [&] { communicator{}.barrier(); });
    }
    CHECK(world.all_reduce_value(1, actors::sum) == 3);
    CHECK(world.duplicate().all_reduce_value(1, actors::sum) == 3);
  });
}

TEST_CASE("a communicator that outlives its job refuses calls") {
  std::vector<communicator> kept =
      actors::run(job_of(2), [](actors::rank_context& self) { return self.world().duplicate(); });
  CHECK(kept[1].rank() == 1);
  CHECK(text(refusal_of([&] { kept[1].barrier(); })) == holds("has ended"));
}

} // namespace
} // namespace usage
