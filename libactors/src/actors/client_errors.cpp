#include "actors/client_errors.hpp"

#include "actors/caf.hpp"
#include "actors/versions.hpp"

namespace actors {

void configure(caf::actor_system_config& config) {
  detail::register_types(config);
}

std::optional<service_failure> failure_in(const caf::error& error) {
  if (!detail::is_service_error(error) ||
      !error.context().match_elements<std::string, std::string>())
    return std::nullopt;
  return service_failure{static_cast<service_error>(error.code()),
                         error.context().get_as<std::string>(0),
                         error.context().get_as<std::string>(1)};
}

caf::error detail::error_for(service_failure failure) {
  return make_caf_error(failure.code,
                        caf::make_message(std::move(failure.message), std::move(failure.json)));
}

task<> refuse_unless(communicator ranks, bool is_acceptable, std::string reason,
                     std::source_location site) {
  call_info info{"refuse_unless", site};
  int objector = co_await ranks.async().all_reduce_value(
      is_acceptable ? ranks.size() : ranks.rank(), min, info);
  if (objector < ranks.size()) {
    reason = co_await ranks.async().broadcast_value(std::move(reason), objector, info);
    throw refusal{reason};
  }
}

} // namespace actors
