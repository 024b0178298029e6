#include "layer/requests.hpp"

#include "layer/arguments.hpp"
#include "layer/checks.hpp"
#include "layer/handle_table.hpp"
#include "layer/wrappers.hpp"

#include <algorithm>
#include <span>
#include <vector>

namespace check {

namespace {

using request_table = handle_table<MPI_Request, actors_ticket>;

struct collective_request {
  const MPI_Request* place;
  actors_ticket ticket;
};

/// Holds the collectives among a call's requests, and puts back those that the call leaves open.
class held_requests {
public:
  held_requests(int count, const MPI_Request* requests) {
    request_table& table = request_table::instance();
    for (int at = 0; requests != nullptr && at < count && !table.is_empty(); ++at)
      if (std::optional<actors_ticket> ticket = table.take(requests[at]))
        collectives.push_back({requests + at, *ticket});
  }

  held_requests(const held_requests&) = delete;
  held_requests& operator=(const held_requests&) = delete;

  ~held_requests() {
    for (const collective_request& each : collectives)
      remember_request(*each.place, each.ticket);
  }

  std::vector<collective_request> collectives;
};

void enter(const intercepted_call& call, const actors_ticket& awaited) {
  actors_site site = site_of(call);
  require(actors_enter(announcer, call.name, &site, &awaited, 1));
}

/// A collective can end before all its members have come. So a thread counts as waiting only in the
/// first that has not ended.
void wait_in_turn(const intercepted_call& call, const held_requests& held) {
  for (const collective_request& each : held.collectives) {
    enter(call, each.ticket);
    unseen_calls scope;
    for (int has_ended = 0; has_ended == 0;)
      if (PMPI_Request_get_status(*each.place, &has_ended, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        return;
  }
}

enum class awaited : std::uint8_t { all, any };

template <awaited Needed>
int wait_for(const intercepted_call& call, int count, const MPI_Request* requests) {
  held_requests held{count, requests};
  if (held.collectives.empty() || !is_checking())
    return pass_through(call);
  if (std::count(requests, requests + count, MPI_REQUEST_NULL) == count - 1) {
    enter(call, held.collectives.front().ticket);
    return settled(carry_out(call));
  }
  if (Needed == awaited::all)
    wait_in_turn(call, held);
  return settled(pass_through(call));
}

int wait_for_one(const intercepted_call& call, const MPI_Request* request) {
  return wait_for<awaited::all>(call, 1, request);
}

int test(const intercepted_call& call, int count, const MPI_Request* requests) {
  held_requests held{count, requests};
  int result = call.proceed();
  return held.collectives.empty() ? result : settled(result);
}

int test_one(const intercepted_call& call, const MPI_Request* request) {
  return test(call, 1, request);
}

} // namespace

void remember_request(MPI_Request request, actors_ticket ticket) {
  if (request != MPI_REQUEST_NULL)
    request_table::instance().put(request, ticket);
}

wrapper request_wrapper(std::string_view name) {
  return find_among(name, {{"MPI_Wait", typed<wait_for_one>},
                           {"MPI_Waitall", typed<wait_for<awaited::all>>},
                           {"MPI_Waitany", typed<wait_for<awaited::any>>},
                           {"MPI_Waitsome", typed<wait_for<awaited::any>>},
                           {"MPI_Test", typed<test_one>},
                           {"MPI_Request_free", typed<test_one>},
                           {"MPI_Testall", typed<test>},
                           {"MPI_Testany", typed<test>},
                           {"MPI_Testsome", typed<test>}});
}

} // namespace check
