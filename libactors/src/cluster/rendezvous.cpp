#include "cluster/rendezvous.hpp"

#include "device/cores.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <system_error>

namespace actors::detail {

namespace {

/// How long process 0 waits for the rest, so that they are told too, once the job cannot start.
constexpr seconds linger_time{2};

/// How long a host may be unknown or out of reach. One that refuses is waited for, as it is there.
constexpr seconds unreachable_time{5};

constexpr seconds glance{0.02};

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
  peers_.connections.resize(static_cast<std::size_t>(ticket_.processes));
  if (ticket_.broadcast && !ticket_.address.empty())
    first_.host = ticket_.address;
  else if (!ticket_.address.empty())
    first_ = endpoint::parse(ticket_.address);
}

std::vector<profile> rendezvous::make() {
  if (ticket_.process == 0)
    listen_as_first();
  while (!is_first_) {
    if (std::optional<directory> all = call_first() ? await_directory() : std::nullopt) {
      peers_.name = all->job_name;
      return std::move(all->processes);
    }
    pause();
    // An earlier job that had the address gives it up when it is called.
    if (ticket_.process == 0 && peers_.run > 1 && !ticket_.address.empty())
      listen_as_first();
  }
  return gather_processes();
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
  if (own_port_ = own_end(listener.get()).port; first_.port == 0) {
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
  peers_.connections[0] = 0;
  peers_.early_events.clear();
  peers_.control = start_control_(secret_);
  peers_.control->listen(std::move(listener));
}

void rendezvous::pause() {
  ticket_.check();
  if (ticket_.launcher && fate_of(*ticket_.launcher, 0))
    refuse(blame_first(fault::lost, loss_text(0)));
  if (waited() > job_.timeout)
    refuse(blame_first(fault::timeout,
                       fmt::format("did not start the job within {}{}", duration_text(job_.timeout),
                                   first_.port != 0 ? " at " + first_.text() : "")));
  std::this_thread::sleep_for(std::clamp(waited() / 8, seconds{0.001}, 5 * glance));
}

bool rendezvous::call_first() {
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
    return false;
  }

  if (!peers_.control) {
    descriptor listener = listen_at({first_.host});
    if (!listener)
      throw error{"cannot listen for the job's processes: " +
                  std::generic_category().message(errno)};
    own_port_ = own_end(listener.get()).port;
    peers_.control = start_control_(secret_);
    peers_.control->listen(std::move(listener));
  }
  // The address that leads to process 0 is the best guess at one that leads here.
  endpoint own = own_end(call.socket.get());
  peers_.connections[0] = peers_.control->call(std::move(call.socket));
  peers_.control->send(peers_.connections[0],
                       introduce(own.is_loopback() ? "" : own.host, own_port_));
  return true;
}

introduction rendezvous::introduce(const std::string& address, std::uint16_t port) const {
  std::error_code unknown;
  profile own{.ranks = job_.ranks,
              .host = ticket_.host,
              .address = ticket_.advertised.empty() ? address : ticket_.advertised,
              .port = port,
              .pid = getpid(),
              .pid_namespace = std::filesystem::read_symlink("/proc/self/ns/pid", unknown),
              .cores = allowed_cores(),
              .terms =
                  fmt::format("transport {}, compare_sites {:d}{}, rank_order {:d}{}",
                              job_.transport == transport_kind::shared ? "shared" : "mailbox",
                              job_.compare_sites,
                              job_.compare_sites && job_.keep_stacks ? " with keep_stacks" : "",
                              job_.rank_order, job_.terms),
              .wants_summary = job_.summary,
              .gpus = job_.gpus};
  return {.run = peers_.run,
          .process = ticket_.process,
          .processes = ticket_.processes,
          .profile = codec::encode_profile(own)};
}

std::optional<directory> rendezvous::await_directory() {
  for (;;) {
    std::optional<connection_event> event = await([&] {
      return blame_first(fault::timeout, "did not start the job within " + duration_text(waited()));
    });
    if (!event)
      continue;
    if (event->from != peers_.connections[0]) {
      peers_.early_events.push_back(std::move(*event));
    } else if (auto* message = std::get_if<control_message>(&event->what)) {
      if (auto* all = std::get_if<directory>(message))
        return std::move(*all);
      if (const auto* refused = std::get_if<denial>(message); refused && !refused->suspects.empty())
        refuse(*refused);
      return std::nullopt;
    } else if (const auto* ended = std::get_if<disconnect>(&event->what)) {
      if (ended->why == disconnect::closed && peers_.run == 1)
        refuse(blame_first(fault::lost, loss_text(0)));
      // The job before this one may have closed in the middle of the handshake, but only once.
      if (ended->why == disconnect::rejected && ++rejections_ > 2)
        throw usage_error{fmt::format(
            "what listens at {} (ACTORS_ADDRESS) is another program, or a job with another secret "
            "(ACTORS_SECRET) than that of process {}",
            first_.text(), ticket_.process)};
      return std::nullopt;
    }
  }
}

std::vector<profile> rendezvous::gather_processes() {
  join_check roll{introduce("", own_port_)};
  std::optional<denial> lost;
  std::optional<seconds> give_up_at;
  bool has_warned = false;
  is_gathering_ = true;
  auto late = [&] {
    return roll.trouble().value_or(
        lost.value_or(roll.blame(fault::timeout, roll.missing(),
                                 "did not join the job within " + duration_text(job_.timeout))));
  };
  auto is_gone = [&](int process) {
    return ticket_.launcher && fate_of(*ticket_.launcher, process);
  };
  while (!roll.is_full() && waited() < give_up_at.value_or(seconds::max())) {
    std::optional<connection_event> event = await(late);
    auto* message = event ? std::get_if<control_message>(&event->what) : nullptr;
    connection_id caller = event ? event->from : 0;
    if (const auto* said = message != nullptr ? std::get_if<introduction>(message) : nullptr) {
      if (said->run != peers_.run || said->process < 0) {
        peers_.control->send(caller, turn_away(*said, peers_.run, placement{job_.ranks}));
        continue;
      }
      roll.add(*said);
      callers_.push_back(caller);
      if (said->process < ticket_.processes)
        peers_.connections[said->process] = caller;
    } else if (event && std::holds_alternative<disconnect>(event->what)) {
      auto process = static_cast<int>(std::ranges::find(peers_.connections, caller) -
                                      peers_.connections.begin());
      if (process < ticket_.processes && !lost)
        lost = roll.blame(fault::lost, {process}, loss_text(process));
    } else if (std::vector<int> missing = roll.missing(); !missing.empty()) {
      if (auto gone = std::ranges::find_if(missing, is_gone); gone != missing.end() && !lost)
        lost = roll.blame(fault::lost, {*gone}, loss_text(*gone));
      if (std::ranges::all_of(missing, is_gone))
        break;
      if (waited() > job_.warn_after && !std::exchange(has_warned, true))
        job_.log(log_level::warning,
                 roll.blame(fault::timeout, missing, "did not join the job yet").report);
    }
    if (!give_up_at && (lost || (!event && roll.trouble())))
      give_up_at = waited() + linger_time;
  }
  is_gathering_ = false;
  if (lost || roll.trouble())
    refuse(late());

  directory all{peers_.name = fmt::format("{}-{}", getpid(), random_name()), roll.profiles()};
  for (connection_id each : callers_)
    peers_.control->send(each, all);
  return std::move(all.processes);
}

// The others wait for longer than process 0, which knows more of who is late.
std::optional<connection_event> rendezvous::await(const std::function<denial()>& late) {
  ticket_.check();
  if (waited() >
      (is_gathering_ ? job_.timeout : 2 * job_.timeout + (is_first_ ? 1 : 2) * unreachable_time))
    refuse(late());
  return peers_.control->next(glance);
}

void rendezvous::refuse(const denial& why) {
  for (connection_id each : callers_)
    peers_.control->send(each, why);
  if (ticket_.launcher)
    post_outcome(*ticket_.launcher, why.report);
  std::rethrow_exception(exception_for(verdict_for(why)));
}

denial rendezvous::blame_first(fault kind, std::string_view predicate) const {
  return blame_ranks(kind, placement{job_.ranks}.ranks_of(0), predicate);
}

std::string rendezvous::loss_text(int process) const {
  std::optional<std::string> fate =
      ticket_.launcher ? fate_of(*ticket_.launcher, process) : std::nullopt;
  return "is lost before the job has started: " + fate.value_or("its process has ended");
}

denial turn_away(const introduction& late, std::uint32_t run, const placement& where) {
  if (late.run > run)
    return {};
  bool is_known = late.process >= 0 && late.process < where.process_count();
  return blame_ranks(fault::mismatch,
                     is_known ? where.ranks_of(late.process)
                              : std::vector{late.process * where.own().ranks},
                     late.run < run ? "came to a job that was over"
                     : is_known     ? "joined the job twice"
                                    : "started with another job size");
}

} // namespace actors::detail
