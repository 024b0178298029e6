#include "service/failure.hpp"

#include "protocol/failure.hpp"

namespace actors::detail {

namespace {

struct told_failure : error {
  explicit told_failure(service_failure given) : error(given.message), told(std::move(given)) {}

  service_failure told;
};

} // namespace

service_failure failure_for(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const told_failure& error) {
    return error.told;
  } catch (const cancelled_error&) {
    return failure_for(rejection::stopped);
  } catch (const group_error& error) {
    return {service_error::verdict, error.what(), error.json()};
  } catch (const refusal& error) {
    return {service_error::refused, error.what()};
  } catch (...) {
    return {service_error::verdict, message_of(thrown)};
  }
}

service_failure failure_for(rejection why) {
  if (why == rejection::queue_full)
    return {service_error::queue_full, "the service's queue is full"};
  if (why == rejection::deadline_passed)
    return {service_error::deadline_passed, "the request's deadline passed in the queue"};
  return {service_error::stopped, "the service has stopped"};
}

service_failure message_failure_for(const std::exception_ptr& thrown) {
  service_failure told = failure_for(thrown);
  if (told.code != service_error::refused)
    told.code = service_error::message_failed;
  return told;
}

std::exception_ptr exception_for(service_failure told) {
  return std::make_exception_ptr(told_failure{std::move(told)});
}

} // namespace actors::detail
