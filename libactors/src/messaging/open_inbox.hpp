#pragma once

#include "actors/detail/untyped_inbox.hpp"
#include "collectives/request_state.hpp"
#include "messaging/inbox_ledger.hpp"

namespace actors::detail {

/// The body's side of an inbox: it sends, runs the handlers and waits. The user's handle and the
/// inbox's unfinished calls keep it alive.
class open_inbox final : public served_inbox, public std::enable_shared_from_this<open_inbox> {
public:
  open_inbox(std::shared_ptr<member> parent, const message_list& types, inbox_limits limits,
             std::string_view label);
  open_inbox(const open_inbox&) = delete;
  open_inbox& operator=(const open_inbox&) = delete;
  ~open_inbox() override;

  /// Makes the collective call that opens it.
  void open(const call_info& info);

  /// The user's handle is gone.
  void drop() noexcept;

  void set_handler(std::size_t type, std::unique_ptr<message_handler> handler);

  /// Throws `usage_error` if there is no rank `to`.
  outlet_buffer& outlet_to(int to, operation what, std::source_location site);
  void flush(outlet_buffer& out);

  /// For a world rank.
  buffer_packer packer_for(int peer) const {
    return {&engine_.device(), engine_.job().where.is_own(peer)};
  }

  /// These two may take the memory of `record`.
  request_handle send(outlet_buffer& out, int to, message_body& record, call_style style,
                      std::source_location site);
  request_handle ask(outlet_buffer& out, int to, message_body& record, reply_place reply,
                     std::source_location site);

  std::size_t poll();

  /// A blocking body runs the task through at once.
  static task<> until_quiet(std::shared_ptr<open_inbox> self, std::string label,
                            std::source_location site);

  /// Throws `usage_error` in a coroutine.
  void require_thread(operation what, std::source_location site) const;

  communicator_id id() const override { return info_.id; }
  bool has_messages() const override { return ledger_.has_messages(); }
  void serve() override { handle(tuning::served_bytes); }

private:
  template <class Work>
  void use_ledger(Work work);
  request_handle start(const std::shared_ptr<member>& on, const call_args& args,
                       const call_info& info, inbox_part part = {},
                       std::unique_ptr<held_values> values = nullptr);
  void check_overflow(std::uint64_t overflow, int peer, std::size_t type);

  // In run_handlers.cpp.
  std::size_t handle(std::size_t bytes);
  void set_handling(bool is_inside);
  std::size_t handle_taken();
  std::size_t handle_batch(const arrived_batch& batch);
  std::size_t handle_record(std::span<const std::byte> records, const arrived_batch& batch);
  std::string describe_message(std::size_t type, int peer) const;

  std::shared_ptr<member> parent_;
  engine& engine_;
  inbox_info info_;
  /// Which child of its communicator it is.
  std::uint64_t number_;
  /// The communicator of the counts of `until_quiet`, whose number varies from run to run.
  std::shared_ptr<member> twin_;
  inbox_router& router_;
  inbox_ledger ledger_;
  request_handle opening_;

  std::vector<std::unique_ptr<message_handler>> handlers_;
  std::vector<arrived_batch> taken_;
  bool is_handling_ = false;
  /// What has come out of a handler. The messages after that one are gone.
  std::exception_ptr spoiled_by_;
};

/// Runs `work()` under the engine's lock, unless the inbox is broken or its job is over.
template <class Work>
void open_inbox::use_ledger(Work work) {
  if (engine_.job().is_closed)
    throw usage_error{"the job of this inbox has ended"};
  if (spoiled_by_)
    std::rethrow_exception(spoiled_by_);
  engine_.with_lock([&] {
    if (std::shared_ptr<const verdict> cause = router_.breaker_of(info_.parent->id)) {
      router_.verdicts().set_verdict(cause);
      std::rethrow_exception(exception_for(cause));
    }
    work();
  });
}

} // namespace actors::detail
