// Process 0 reserves a port, makes up a secret, and has the launcher pass on both with its host's
// addresses. A host's name would not do: it may not resolve, or resolve to loopback. Each other
// process takes the first address at which it gets through.

#include "cluster/directions.hpp"

#include "cluster/join_check.hpp"
#include "cluster/launcher_store.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>
#include <sstream>
#include <system_error>

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

namespace actors::detail {

namespace {

/// To dial it is to dial this host, but unlike loopback it has a process listen on all addresses.
constexpr const char* every_address = "0.0.0.0";

/// Those that another host might reach, with IPv4 first.
std::vector<std::string> own_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0)
    throw error{"cannot list this host's addresses: " + std::generic_category().message(errno)};
  std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner{first, freeifaddrs};
  std::vector<std::string> found;
  for (int family : {AF_INET, AF_INET6})
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family ||
          (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
        continue;
      const void* bytes = &reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr;
      if (family == AF_INET6)
        bytes = &reinterpret_cast<const sockaddr_in6*>(each->ifa_addr)->sin6_addr;
      std::array<char, INET6_ADDRSTRLEN> text{};
      if (inet_ntop(family, bytes, text.data(), text.size()) != nullptr &&
          !std::string_view{text.data()}.starts_with("fe80:"))
        found.emplace_back(text.data());
    }
  return found;
}

/// A socket that is bound but does not listen keeps its port from all but a listener that names it.
descriptor reserve_port() {
  descriptor made{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in any{};
  any.sin_family = AF_INET;
  int yes = 1;
  if (!made || bind(made.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any) != 0 ||
      setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0)
    throw error{"cannot reserve a port for the job: " + std::generic_category().message(errno)};
  return made;
}

/// What process 0 tells the others.
struct first_process {
  std::uint16_t port = 0;
  std::string secret = {};
  /// A hash of `this_host()`.
  std::uint64_t host = 0;
  std::vector<std::string> addresses = {};

  /// It leaves out the addresses that do not fit.
  std::string text() const {
    std::string all = fmt::format("{},{},{}", port, secret, host);
    for (const std::string& each : addresses)
      if (all.size() + each.size() < longest_shared_text)
        all += "," + each;
    return all;
  }

  static first_process parse(std::string text) {
    std::ranges::replace(text, ',', ' ');
    std::istringstream words{text};
    first_process read;
    if (!(words >> read.port >> read.secret >> read.host))
      throw usage_error{"the launcher has garbled the address of process 0"};
    for (std::string each; words >> each;)
      read.addresses.push_back(each);
    return read;
  }
};

/// What a process keeps from one job to the next, even from one that did not start.
struct known_directions {
  descriptor reserved_port;
  std::string own_text;
  std::optional<first_process> first;
  std::optional<endpoint> address;
};

class direction_finder {
public:
  direction_finder(const join_settings& job, const launch_info& launch, known_directions& known)
      : job_(job), launch_(launch), known_(known) {}

  /// Returns the address and the secret.
  std::pair<std::string, std::string> find() {
    if (launch_.process == 0 && known_.own_text.empty())
      describe_self();
    if (!known_.first)
      known_.first = first_process::parse(await_text());
    if (!known_.address)
      known_.address = choose_address(*known_.first);
    return {known_.address->text(), known_.first->secret};
  }

private:
  void describe_self() {
    known_.reserved_port = reserve_port();
    first_process self{own_end(known_.reserved_port.get()).port,
                       random_name(),
                       hash_text(this_host()),
                       {launch_.advertised}};
    if (launch_.advertised.empty())
      self.addresses = own_addresses();
    known_.own_text = self.text();
  }

  std::string await_text() {
    for (;; pause())
      if (std::optional<std::string> text = share())
        return *text;
  }

  std::optional<std::string> share() {
    try {
      launcher_store& store = launch_.store();
      waits_for_all_ = store.waits_for_all();
      return store.share(known_.own_text);
    } catch (const usage_error& cause) {
      throw no_directions(cause.what());
    }
  }

  endpoint choose_address(first_process first) {
    constexpr seconds unreachable_time{5};
    if (first.host == hash_text(this_host()))
      return {every_address, first.port};
    waits_for_all_ = false;
    // Many hosts have the same address on a bridge for their containers.
    for (const std::string& own : own_addresses())
      std::erase(first.addresses, own);
    // It speaks before process 0 gives up, which could only say that it has not come.
    seconds give_up_at = waited() + std::min(unreachable_time, job_.timeout / 4);
    for (seconds limit{0.25};; limit = std::min(2 * limit, unreachable_time), pause()) {
      std::string problems;
      bool is_refused = false;
      for (const std::string& host : first.addresses) {
        endpoint place{host, first.port};
        dialled call = dial(place, limit);
        if (call.socket)
          return place;
        is_refused = is_refused || call.is_refused;
        problems += fmt::format("\n  {}: {}", printable(place.text()), call.problem);
      }
      tried_ =
          problems.empty() ? "\n  its host has no address but those that this one has" : problems;
      // One that refuses may be process 0, which does not listen yet.
      if (!is_refused && waited() >= give_up_at)
        refuse(blame_first(
            fault::lost, fmt::format("cannot be reached by process {}; set ACTORS_ADVERTISE there "
                                     "to an address that the others can reach{}",
                                     launch_.process, tried_)));
    }
  }

  void pause() {
    if (waited() > job_.timeout)
      refuse(lateness("within " + duration_text(job_.timeout)));
    if (waited() > job_.warn_after && !std::exchange(has_warned_, true) &&
        launch_.process == (waits_for_all_ ? 0 : 1))
      job_.log(log_level::warning, lateness("yet").report);
    std::this_thread::sleep_for(std::clamp(waited() / 4, seconds{0.002}, seconds{0.5}));
  }

  denial lateness(std::string_view when) const {
    if (!waits_for_all_)
      return blame_first(fault::timeout, fmt::format("did not start the job {}{}{}", when, tried_,
                                                     launch_.expectation));
    std::vector<int> others;
    for (int rank = 0; rank < launch_.processes * job_.ranks; ++rank)
      if (rank / job_.ranks != launch_.process)
        others.push_back(rank);
    return blame_ranks(fault::timeout, std::move(others),
                       fmt::format("did not all join the job {}, and the launcher does not tell "
                                   "which did{}",
                                   when, launch_.expectation));
  }

  denial blame_first(fault kind, std::string_view predicate) const {
    return blame_ranks(kind, placement{job_.ranks}.ranks_of(0), predicate);
  }

  [[noreturn]] static void refuse(const denial& why) {
    std::rethrow_exception(exception_for(verdict_for(why)));
  }

  seconds waited() const { return std::chrono::steady_clock::now() - began_; }

  const join_settings& job_;
  const launch_info& launch_;
  known_directions& known_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bool waits_for_all_ = false;
  bool has_warned_ = false;
  /// A line for each address at which process 0 has not answered.
  std::string tried_;
};

} // namespace

void get_directions(join_settings& job) {
  if (!job.launch || !job.launch->store)
    return;
  static std::mutex mutex;
  static known_directions known;
  std::scoped_lock lock{mutex};
  std::tie(job.launch->address, job.launch->secret) =
      direction_finder{job, *job.launch, known}.find();
}

descriptor get_directions(join_settings& job, launcher_store& store) {
  if (!job.launch)
    return {};
  launch_info& launch = *job.launch;
  launch.broadcast = nullptr;
  launch.store = [&]() -> launcher_store& { return store; };
  known_directions known;
  std::tie(launch.address, launch.secret) = direction_finder{job, launch, known}.find();
  launch.store = nullptr;
  return std::move(known.reserved_port);
}

} // namespace actors::detail
