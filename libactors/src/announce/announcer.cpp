#include "actors/announcer.hpp"

#include "announce/announced_job.hpp"

namespace actors {

using detail::announced_job;
using detail::announced_rank;

announcer::announcer(const options& settings, const actors_hooks& hooks)
    : job_(announced_job::start(detail::resolve_for_announcer(settings), hooks)) {}

announcer::announcer(const actors_job& job, const actors_hooks& hooks, const options& settings)
    : job_(announced_job::start(detail::resolve_for_announcer(settings, job, hooks.context),
                                hooks)) {}

announcer::~announcer() {
  if (!job_->finish())
    std::ignore = job_.release();
}

int announcer::rank() const {
  return job_->rank();
}

int announcer::size() const {
  return job_->size();
}

actors_communicator announcer::open(std::uint64_t key, std::string_view name,
                                    std::span<const int> ranks) {
  constexpr actors_communicator unchecked = 1;
  announced_rank* self = job_->checked_rank();
  return self != nullptr ? self->open(key, name, ranks) : unchecked;
}

void announcer::rename(actors_communicator on, std::string_view name) {
  if (announced_rank* self = job_->checked_rank())
    self->rename(on, name);
}

void announcer::close(actors_communicator on) {
  if (announced_rank* self = job_->checked_rank())
    self->close(on);
}

actors_ticket announcer::announce(actors_communicator on, const actors_call& call) {
  announced_rank* self = job_->checked_rank();
  actors_ticket ticket = self != nullptr ? self->announce(on, call) : actors_ticket{};
  // A verdict may have ended a wait in there.
  return job_->checked_rank() != nullptr ? ticket : actors_ticket{};
}

void announcer::enter(const char* operation, const actors_site& site,
                      std::span<const actors_ticket> awaited) {
  if (operation == nullptr)
    throw usage_error{"a call that is entered needs the name of its operation"};
  if (announced_rank* self = job_->checked_rank())
    self->enter(operation, site, awaited);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it goes with `enter`
void announcer::leave() {
  if (detail::program_thread* self = detail::program_thread::here_if_known())
    self->leave();
}

void announcer::settle() {
  job_->settle();
}

void announcer::fail(std::string_view message) {
  job_->fail(message);
}

void announcer::abandon() {
  job_->abandon();
}

void announcer::depart() {
  job_->depart();
}

} // namespace actors
