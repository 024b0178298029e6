#pragma once

#include "actors/communicator.hpp"
#include "actors/detail/message_handler.hpp"
#include "actors/inbox_limits.hpp"

namespace actors::detail {

class open_inbox;
class outlet_buffer;

/// A reply on its way.
template <class Reply>
struct held_reply final : held_result<Reply> {
  Reply take() override {
    if constexpr (!std::is_void_v<Reply>)
      return detail::read_message<Reply>({body.bytes, body.parked.get()}, {&device, false});
  }

  message_body body;
  std::shared_ptr<device_state> device;
};

/// Where an `ask` expects its reply.
struct reply_place {
  const element_type* type;
  message_body* body;
  std::unique_ptr<held_values> holder;
};

/// An inbox without its types. Only the commonest send stays out of the compiled core.
class ACTORS_EXPORT untyped_inbox {
public:
  untyped_inbox(const communicator& ranks, const message_list& types, inbox_limits limits,
                const call_info& info);
  untyped_inbox(untyped_inbox&&) noexcept = default;
  untyped_inbox& operator=(untyped_inbox&& other) noexcept;
  ~untyped_inbox();

  void set_handler(std::size_t type, std::unique_ptr<message_handler> handler);

  /// Returns the wait for room, if one is due and `style` leaves it to the caller.
  template <class Message>
  request_handle send(int to, std::size_t type, const Message& message, call_style style,
                      std::source_location site) {
    constexpr auto form = plain_message<Message> ? record_form::bytewise : record_form::encoded;
    if constexpr (plain_message<Message>) {
      auto write = [&](std::byte* first) {
        *first = record_mark(form, type);
        std::memcpy(first + 1, std::addressof(message), sizeof(Message));
      };
      outlet* out = static_cast<std::size_t>(to) < outlets_.size() ? outlets_[to] : nullptr;
      if (out != nullptr && out->try_append(type, 1 + sizeof(Message), write)) [[likely]] {
        if (!out->will_be_flushed()) [[unlikely]]
          flush(to);
        return nullptr;
      }
    }
    detail::write_message(message, begin_record(to, form, type, site), record_);
    return send_record(to, style, site);
  }

  template <class Reply, class Message>
  request_handle ask(int to, std::size_t type, const Message& message, std::source_location site) {
    buffer_packer packer = begin_record(to, record_form::ask, type, site);
    detail::write_message(message, packer, record_);
    auto held = std::make_unique<held_reply<Reply>>();
    if constexpr (has_buffer<Reply>)
      held->device = *packer.device;
    message_body* body = &held->body;
    return ask_record(to, {&reply_type_of<Reply>, body, std::move(held)}, site);
  }

  std::size_t poll();
  void until_quiet(const call_info& info);
  task<> start_until_quiet(const call_info& info);

private:
  open_inbox& state() const;
  outlet_buffer& outlet_to(int to) const;
  buffer_packer begin_record(int to, record_form form, std::size_t type, std::source_location site);
  request_handle send_record(int to, call_style style, std::source_location site);
  request_handle ask_record(int to, reply_place reply, std::source_location site);
  void flush(int to);

  std::shared_ptr<open_inbox> state_;
  /// By rank; null until the first send to it.
  std::vector<outlet*> outlets_;
  message_body record_;
};

} // namespace actors::detail
