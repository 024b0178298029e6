#include "cluster/rendezvous.hpp"

#include "cluster/descriptors.hpp"
#include "cluster/join_root.hpp"
#include "device/cores.hpp"
#include "protocol/text.hpp"
#include "supervision/ring.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <system_error>

namespace actors::detail {

namespace {

/// How long a host may be unknown or out of reach. One that refuses is waited for, as it is there.
constexpr seconds unreachable_time{5};

constexpr seconds connect_time{3};

/// How long a wait for an event lasts. The others are many, and have little to look after.
constexpr seconds first_glance{0.02};
constexpr seconds member_glance{0.1};

/// A listener, three of CAF's, the discovery socket and its client, and one connection.
constexpr std::size_t descriptors_to_speak = 7;

/// The host's memory, its service, and the same for `actors status`.
constexpr std::size_t descriptors_for_services = 8;

/// Counts this process's jobs towards one place, which keeps one `run` apart from the next.
std::uint32_t next_run(const launch_info& ticket) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, int>, std::uint32_t> runs;
  std::scoped_lock lock{mutex};
  return ticket.broadcast ? 1 : ++runs[{ticket.address + ticket.key, ticket.process}];
}

} // namespace

rendezvous::rendezvous(const join_settings& job, const launch_info& ticket,
                       control_factory start_control, cluster& peers)
    : job_(job), ticket_(ticket), start_control_(std::move(start_control)), peers_(peers),
      first_{"127.0.0.1"}, secret_(ticket_.secret) {
  peers_.run = next_run(ticket_);
  if (ticket_.broadcast && !ticket_.address.empty())
    first_.host = ticket_.address;
  else if (!ticket_.address.empty())
    first_ = endpoint::parse(ticket_.address);
}

// CAF ends the process, or spins, when it gets no descriptor. A process that has enough to speak
// still comes, so that all are told the cause.
void rendezvous::check_descriptors() {
  std::size_t needed = descriptors_to_join(job_, ticket_.processes, ticket_.process);
  std::size_t callers = ticket_.process == 0 ? ticket_.processes : 0;
  descriptor_room room = descriptor_room::make(needed + callers);
  problem_ = room.shortage(needed);
  if (room.free >= descriptors_to_speak)
    return;
  std::string report = fmt::format("process {} failed to start: {}", ticket_.process, problem_);
  if (ticket_.launcher)
    post_outcome(*ticket_.launcher, report);
  throw usage_error{report};
}

const directory& rendezvous::meet() {
  check_descriptors();
  if (ticket_.process == 0)
    listen_as_first();
  join_port& port = *this;
  auto calling = std::make_unique<join_member>(port, job_, ticket_.process);
  join_member& member = *calling;
  node_ = std::move(calling);
  while (!is_first_) {
    if (descriptor socket = reach_first(); socket && join(member, std::move(socket)))
      break;
    pause();
    // An earlier job that had the address gives it up when it is called.
    if (ticket_.process == 0 && peers_.run > 1 && !ticket_.address.empty())
      listen_as_first();
  }
  if (is_first_)
    node_ = std::make_unique<join_root>(port, job_, introduce(""),
                                        fmt::format("{}-{}", getpid(), random_name()),
                                        peers_.started_at);
  while (!node_->everyone())
    step();
  return *node_->everyone();
}

std::string rendezvous::discovery_name() const {
  return fmt::format("job/{:016x}/{}", hash_text(ticket_.key), peers_.run);
}

// If the place is taken, this may be the second process 0 of a job. It then calls like any other,
// so that both are named.
void rendezvous::listen_as_first() {
  descriptor listener = listen_at(first_);
  if (!listener && errno == EADDRINUSE)
    return;
  if (!listener)
    throw usage_error{fmt::format("process 0 cannot listen at {} (ACTORS_ADDRESS): {}",
                                  first_.text(), std::generic_category().message(errno))};
  bool has_fixed_address = first_.port != 0;
  if (own_port_ = own_end(listener.get()).port; !has_fixed_address) {
    std::string secret = random_name();
    std::string directions = endpoint{first_.host, own_port_}.text() + " " + secret;
    if (ticket_.broadcast)
      ticket_.broadcast(directions);
    else
      peers_.discovery_socket =
          local_service::start(discovery_name(), [directions] { return handout{directions}; });
    if (!ticket_.broadcast && !peers_.discovery_socket)
      return;
    first_.port = own_port_;
    secret_ = secret;
  }
  is_first_ = true;
  peers_.control = start_control_(secret_);
  peers_.control->listen(std::move(listener));
  // A later job may take the address while this one still has payload connections to make.
  if (has_fixed_address)
    listen_at_any_port();
}

void rendezvous::listen_at_any_port() {
  descriptor listener = listen_at({first_.host});
  if (!listener)
    throw error{"cannot listen for the job's processes: " + std::generic_category().message(errno)};
  own_port_ = own_end(listener.get()).port;
  if (!peers_.control)
    peers_.control = start_control_(secret_);
  peers_.control->listen(std::move(listener));
}

void rendezvous::pause() {
  ticket_.check();
  if (has_ended(0))
    refuse(blame_first(fault::lost, loss_text(0)));
  if (waited() > job_.timeout)
    refuse(blame_first(fault::timeout, fmt::format("did not start the job within {}{}{}",
                                                   duration_text(job_.timeout),
                                                   first_.port != 0 ? " at " + first_.text() : "",
                                                   ticket_.expectation)));
  std::this_thread::sleep_for(std::clamp(waited() / 8, seconds{0.001}, member_glance));
}

descriptor rendezvous::reach_first() {
  while (first_.port == 0) {
    std::string directions;
    if (ticket_.broadcast)
      ticket_.broadcast(directions);
    else if (std::optional<handout> given = local_service::ask(discovery_name(), seconds{1}))
      directions = given->text;
    if (std::size_t space = directions.find(' '); space != std::string::npos) {
      first_ = endpoint::parse(directions.substr(0, space));
      secret_ = directions.substr(space + 1);
    } else if (ticket_.broadcast) {
      throw usage_error{"options.ticket.broadcast did not give the text of process 0"};
    } else {
      pause();
    }
  }

  seconds reach_time = std::min(job_.timeout, unreachable_time);
  dialled call = dial(first_, reach_time);
  if (!call.socket) {
    if (!call.is_refused && waited() >= reach_time)
      refuse(blame_first(fault::lost,
                         fmt::format("cannot be reached by process {} at {} (ACTORS_ADDRESS): {}",
                                     ticket_.process, first_.text(), call.problem)));
    if (call.is_refused && ticket_.address.empty())
      refuse(blame_first(fault::lost, loss_text(0)));
  }
  return std::move(call.socket);
}

bool rendezvous::join(join_member& member, descriptor socket) {
  if (!peers_.control)
    listen_at_any_port();
  // The address that leads to process 0 is the best guess at one that leads here.
  endpoint own = own_end(socket.get());
  connection_id call = peers_.control->call(std::move(socket));
  member.introduce(call, introduce(own.is_loopback() ? "" : own.host));
  return await_answer(member, call);
}

introduction rendezvous::introduce(const std::string& address) const {
  std::error_code unknown;
  profile own{.ranks = job_.ranks,
              .host = ticket_.host,
              .address = ticket_.advertised.empty() ? address : ticket_.advertised,
              .port = own_port_,
              .pid = getpid(),
              .pid_namespace = std::filesystem::read_symlink("/proc/self/ns/pid", unknown),
              .cores = allowed_cores(),
              .terms = fmt::format(
                  "transport {}, compare_sites {:d}{}, rank_order {:d}{}{}",
                  job_.transport == transport_kind::shared ? "shared" : "mailbox",
                  job_.compare_sites,
                  job_.compare_sites && job_.keep_stacks ? " with keep_stacks" : "",
                  job_.rank_order, job_.share_buffers ? ", share_buffers" : "", job_.terms),
              .wants_summary = job_.summary,
              .gpus = job_.gpus,
              .problem = problem_};
  return {.run = peers_.run,
          .process = ticket_.process,
          .processes = ticket_.processes,
          .profile = codec::encode_profile(own)};
}

// Until process 0 has answered, what listens there may be the job before this one.
bool rendezvous::await_answer(join_member& member, connection_id call) {
  while (!member.is_admitted()) {
    std::optional<connection_event> event = next_event(member_glance);
    if (event && event->from == call) {
      const auto* refused = std::get_if<denial>(std::get_if<control_message>(&event->what));
      if (refused != nullptr && refused->suspects.empty()) {
        send(call, goodbye{});
        return false;
      }
      if (const auto* ended = std::get_if<disconnect>(&event->what)) {
        explain(*ended);
        return false;
      }
    }
    hand_over(std::move(event));
  }
  return true;
}

void rendezvous::explain(const disconnect& ended) {
  if (ended.why == disconnect::closed && peers_.run == 1)
    refuse(blame_first(fault::lost, loss_text(0)));
  // The job before this one may have closed in the middle of the handshake, but only once.
  if (ended.why == disconnect::rejected && ++rejections_ > 2)
    throw usage_error{fmt::format(
        "what listens at {} (ACTORS_ADDRESS) is another program, or a job with another secret "
        "(ACTORS_SECRET) than that of process {}",
        first_.text(), ticket_.process)};
}

void rendezvous::step(std::optional<seconds> limit) {
  hand_over(next_event(limit.value_or(is_first_ ? first_glance : member_glance)));
}

std::optional<connection_event> rendezvous::next_event(seconds limit) {
  ticket_.check();
  return peers_.control->next(limit);
}

// No process can have started before this one has the directory.
void rendezvous::hand_over(std::optional<connection_event> event) {
  if (!event)
    node_->idle();
  else if (!node_->take(*event) && node_->everyone())
    peers_.early_events.push_back(std::move(*event));
  if (const std::optional<denial>& why = node_->refusal())
    refuse(*why);
}

void rendezvous::refuse(const denial& why) {
  node_->refuse(why);
  if (ticket_.launcher)
    post_outcome(*ticket_.launcher, why.report);
  std::rethrow_exception(exception_for(verdict_for(why)));
}

denial rendezvous::blame_first(fault kind, std::string_view predicate) const {
  return blame_ranks(kind, placement{job_.ranks}.ranks_of(0), predicate);
}

join_port::call_result rendezvous::call(const std::string& address, std::uint16_t port) {
  endpoint at{address.empty() ? first_.host : address, port};
  dialled made = dial(at, connect_time);
  if (!made.socket)
    return {.problem = fmt::format("at {}: {}", at.text(), made.problem)};
  return {peers_.control->call(std::move(made.socket))};
}

join_port::call_result rendezvous::call_first() {
  return call("", first_.port);
}

void rendezvous::send(connection_id to, const control_message& message) {
  peers_.control->send(to, message);
}

bool rendezvous::has_ended(int process) const {
  return ticket_.launcher && fate_of(*ticket_.launcher, process);
}

std::string rendezvous::loss_text(int process) const {
  std::optional<std::string> fate =
      ticket_.launcher ? fate_of(*ticket_.launcher, process) : std::nullopt;
  return "is lost before the job has started: " + fate.value_or("its process has ended");
}

// A neighbour takes a connection and a pidfd.
std::size_t descriptors_to_join(const join_settings& job, int processes, int self) {
  auto others = static_cast<std::size_t>(processes - 1);
  std::size_t neighbours =
      job.connects_all
          ? others
          : ring{{std::vector<placement::process>(processes), self}}.neighbours_of(self).size();
  bool can_have_children = self == 0 || others > join_node::most_children;
  std::size_t children = can_have_children ? std::min(others, join_node::most_children) : 0;
  return descriptors_to_speak + descriptors_for_services + neighbours +
         std::max(neighbours, children);
}

} // namespace actors::detail
