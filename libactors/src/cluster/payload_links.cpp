#include "cluster/payload_links.hpp"

namespace actors::detail {

payload_links::payload_links(const join_settings& job, cluster& peers, internal_failure& failure,
                             recipients to)
    : settings_(job), peers_(peers), failure_(failure), to_(std::move(to)) {}

void payload_links::open(doorbells& bells) {
  auto on_trouble = [this](int process, const std::string& why) {
    to_.trouble({process, payload_trouble::failed, why});
  };
  if (peers_.fabric)
    peers_.fabric->open(peers_.where, std::move(peers_.network_addresses), bells, failure_,
                        on_trouble, settings_.lost_after);
}

void payload_links::close() {
  if (peers_.fabric)
    peers_.fabric->close();
}

// After a failure here a message may be missing, and those that follow it would be misread.
void payload_links::send(int process, rank_delivery data) {
  if (!failure_.has_occurred())
    peers_.control->send(peers_.connections.at(process), payload_message{std::move(data)});
}

bool payload_links::take(connection_event& event) {
  auto* message = std::get_if<payload_message>(std::get_if<control_message>(&event.what));
  if (auto* data = std::get_if<rank_delivery>(message); data && peers_.where.is_own(data->rank))
    to_.rank(data->rank, std::move(data->message));
  return message != nullptr;
}

} // namespace actors::detail
