#include "actors/run.hpp"

#include "job/job.hpp"
#include "protocol/verdict.hpp"

#include <future>

namespace actors::detail {

void run_job(const options& settings, body& work) {
  std::promise<std::shared_ptr<const verdict>> ended;
  std::future<std::shared_ptr<const verdict>> outcome = ended.get_future();
  {
    std::unique_ptr<job_driver> running = start_job(resolve(settings, launcher_rule::joined));
    running->driven().assign(work, {}, {[&](std::shared_ptr<const verdict> first) {
                               ended.set_value(std::move(first));
                             }});
    outcome.wait();
  }
  if (std::shared_ptr<const verdict> first = outcome.get())
    std::rethrow_exception(exception_for(std::move(first)));
}

} // namespace actors::detail
