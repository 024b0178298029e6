// Where the inbox's templates enter the compiled core.

#include "actors/detail/untyped_inbox.hpp"

#include "messaging/open_inbox.hpp"

namespace actors::detail {

namespace {

/// Fills in word `index` of a record's header.
void set_word(std::vector<std::byte>& record, std::size_t index, std::uint64_t word) {
  std::memcpy(&record[1 + index * sizeof word], &word, sizeof word);
}

} // namespace

untyped_inbox::untyped_inbox(const communicator& ranks, const message_list& types,
                             inbox_limits limits, const call_info& info)
    : state_(std::make_shared<open_inbox>(member::shared(ranks), types, limits, info.label())),
      outlets_(static_cast<std::size_t>(ranks.size())) {
  try {
    state_->open(info);
  } catch (...) {
    state_->drop();
    throw;
  }
}

untyped_inbox& untyped_inbox::operator=(untyped_inbox&& other) noexcept {
  untyped_inbox taken{std::move(other)};
  state_.swap(taken.state_);
  outlets_.swap(taken.outlets_);
  return *this;
}

untyped_inbox::~untyped_inbox() {
  if (state_)
    state_->drop();
}

open_inbox& untyped_inbox::state() const {
  if (!state_)
    throw usage_error{"the inbox has been moved from"};
  return *state_;
}

void untyped_inbox::set_handler(std::size_t type, std::unique_ptr<message_handler> handler) {
  state().set_handler(type, std::move(handler));
}

outlet_buffer& untyped_inbox::outlet_to(int to) const {
  return static_cast<outlet_buffer&>(*outlets_[to]);
}

buffer_packer untyped_inbox::begin_record(int to, record_form form, std::size_t type,
                                          std::source_location site) {
  constexpr std::size_t small_record = 64;
  if (static_cast<std::size_t>(to) >= outlets_.size() || outlets_[to] == nullptr) {
    operation what = form == record_form::ask ? operation::ask : operation::inbox_send;
    outlet_buffer& made = state().outlet_to(to, what, site);
    outlets_[to] = &made;
  }
  record_.parked = nullptr;
  record_.bytes.reserve(small_record);
  record_.bytes.assign(header_bytes(form), std::byte{});
  record_.bytes.front() = record_mark(form, type);
  return state_->packer_for(outlet_to(to).peer);
}

request_handle untyped_inbox::send_record(int to, call_style style, std::source_location site) {
  std::vector<std::byte>& bytes = record_.bytes;
  if (bytes.front() >= record_mark(record_form::encoded, 0))
    set_word(bytes, 0, bytes.size() - header_bytes(record_form::encoded));
  return state_->send(outlet_to(to), to, record_, style, site);
}

request_handle untyped_inbox::ask_record(int to, reply_place reply, std::source_location site) {
  set_word(record_.bytes, 0, record_.bytes.size() - header_bytes(record_form::ask));
  set_word(record_.bytes, 1, reply.type->id);
  return state_->ask(outlet_to(to), to, record_, std::move(reply), site);
}

void untyped_inbox::flush(int to) {
  state_->flush(outlet_to(to));
}

std::size_t untyped_inbox::poll() {
  return state().poll();
}

void untyped_inbox::until_quiet(const call_info& info) {
  state().require_thread(operation::until_quiet, info.site());
  task<> whole = start_until_quiet(info);
  whole.await_suspend(std::noop_coroutine());
  whole.await_resume();
}

task<> untyped_inbox::start_until_quiet(const call_info& info) {
  return open_inbox::until_quiet(state().shared_from_this(), std::string{info.label()},
                                 info.site());
}

} // namespace actors::detail
