#include "actors/client_errors.hpp"

#include "actors/caf.hpp"
#include "actors/versions.hpp"

namespace actors {

namespace {

caf::error error_of(service_failure failure) {
  return detail::make_caf_error(
      failure.code, caf::make_message(std::move(failure.message), std::move(failure.json)));
}

} // namespace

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

caf::error detail::error_for(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const cancelled_error&) {
    return error_for(rejection::stopped);
  } catch (const group_error& error) {
    return error_of({service_error::verdict, error.what(), error.json()});
  } catch (const refusal& error) {
    return error_of({service_error::refused, error.what()});
  } catch (...) {
    return error_of({service_error::verdict, message_of(thrown)});
  }
}

caf::error detail::error_for(rejection why) {
  if (why == rejection::queue_full)
    return error_of({service_error::queue_full, "the service's queue is full"});
  if (why == rejection::deadline_passed)
    return error_of({service_error::deadline_passed, "the request's deadline passed in the queue"});
  return error_of({service_error::stopped, "the service has stopped"});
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
