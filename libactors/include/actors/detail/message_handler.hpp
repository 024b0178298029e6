#pragma once

#include "actors/detail/export.hpp"
#include "actors/detail/message_batch.hpp"
#include "actors/task.hpp"

namespace actors::detail {

/// A user's handler as the compiled core sees it.
class ACTORS_EXPORT message_handler {
public:
  virtual ~message_handler() = default;

  /// Handles the bytewise records at the start of `records` that have the first one's mark. Returns
  /// how many bytes those take.
  virtual std::size_t handle_row(std::span<const std::byte> records, int from,
                                 message_count& handled) = 0;

  /// Handles one encoded message, and appends what the handler returns to `reply`, if there is one.
  virtual void handle(message_view message, int from, const buffer_packer& packer,
                      message_body* reply) = 0;

  virtual const element_type& reply_type() const = 0;

  /// Ends the row that it is in: a handler has dropped the inbox.
  void stop() { is_stopped_ = true; }
  bool is_stopped() const { return is_stopped_; }

private:
  bool is_stopped_ = false;
};

/// The id of what cannot travel matches no `ask`.
template <class Reply>
inline constexpr element_type reply_type_of{element_kind::opaque, false, 1,
                                            std::is_void_v<Reply> ? 0 : 1, name_of<Reply>()};

template <message Reply>
inline constexpr element_type reply_type_of<Reply> = message_type_of<Reply>;

template <class Signature>
struct first_parameter {};

template <class Result, bool IsNoexcept, class First, class... Rest>
struct first_parameter<Result (*)(First, Rest...) noexcept(IsNoexcept)> {
  using type = std::remove_cvref_t<First>;
};

template <class Result, class Class, bool IsNoexcept, class... Parameters>
struct first_parameter<Result (Class::*)(Parameters...) noexcept(IsNoexcept)>
    : first_parameter<Result (*)(Parameters...)> {};

template <class Result, class Class, bool IsNoexcept, class... Parameters>
struct first_parameter<Result (Class::*)(Parameters...) const noexcept(IsNoexcept)>
    : first_parameter<Result (*)(Parameters...)> {};

template <class Handler>
  requires requires { &Handler::operator(); }
struct first_parameter<Handler> : first_parameter<decltype(&Handler::operator())> {};

template <class Handler, class Argument>
concept takes = std::invocable<Handler&, Argument, int> || std::invocable<Handler&, Argument>;

template <class Handler>
concept names_its_message = requires { typename first_parameter<Handler>::type; };

/// A handler that names its message is for that type alone, though others may convert to it.
template <class Handler, class Message>
concept handler_for = (!names_its_message<Handler> ||
                       std::same_as<typename first_parameter<Handler>::type, Message>) &&
                      (takes<Handler, Message> || takes<Handler, Message&>);

template <class T>
inline constexpr bool is_task = false;

template <class T>
inline constexpr bool is_task<task<T>> = true;

template <class Message, class Handler>
class typed_handler final : public message_handler {
  using argument = std::conditional_t<takes<Handler, Message>, Message&&, Message&>;

  static decltype(auto) run(Handler& handler, Message& message, int from) {
    if constexpr (std::invocable<Handler&, argument, int>)
      return handler(static_cast<argument>(message), from);
    else
      return handler(static_cast<argument>(message));
  }

  using reply =
      std::remove_cvref_t<decltype(run(std::declval<Handler&>(), std::declval<Message&>(), 0))>;
  static_assert(!is_task<reply>, "a handler runs to its end, and cannot be a coroutine");

public:
  explicit typed_handler(std::shared_ptr<Handler> handler) : handler_(std::move(handler)) {}

  std::size_t handle_row(std::span<const std::byte> records, int from,
                         message_count& handled) override {
    std::size_t at = 0;
    if constexpr (plain_message<Message>) {
      Handler& handler = *handler_;
      std::uint64_t count = handled.get();
      for (std::byte mark = records[0];
           records.size() - at > sizeof(Message) && records[at] == mark && !is_stopped();
           at += 1 + sizeof(Message)) {
        std::array<std::byte, sizeof(Message)> bytes;
        std::memcpy(bytes.data(), &records[at + 1], sizeof(Message));
        auto message = std::bit_cast<Message>(bytes);
        static_cast<void>(run(handler, message, from));
        handled.set(++count);
      }
    }
    return at;
  }

  void handle(message_view in, int from, const buffer_packer& packer, message_body* out) override {
    auto message = detail::read_message<Message>(in, packer);
    if constexpr (actors::message<reply>)
      if (out != nullptr)
        return detail::write_message<reply>(run(*handler_, message, from), packer, *out);
    static_cast<void>(run(*handler_, message, from));
  }

  const element_type& reply_type() const override { return reply_type_of<reply>; }

private:
  /// A generic handler serves several types.
  std::shared_ptr<Handler> handler_;
};

} // namespace actors::detail
