// How an inbox hands the records of its batches to the user's handlers.

#include "messaging/open_inbox.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// Thrown past the user's code, and so never seen by it.
struct handler_trouble {
  failure why;
};

std::uint64_t word_at(std::span<const std::byte> records, std::size_t index) {
  std::uint64_t word = 0;
  std::memcpy(&word, &records[1 + index * sizeof word], sizeof word);
  return word;
}

[[noreturn]] void reject_record() {
  throw error{"its bytes are damaged"};
}

} // namespace

std::string open_inbox::describe_message(std::size_t type, int peer) const {
  return fmt::format("the {} from rank {} in inbox {}", name_in_reports(*info_.types.each[type]),
                     peer, in_quotes(info_.name));
}

std::size_t open_inbox::handle(std::size_t bytes) {
  bool may_handle = !engine_.is_in_handler();
  use_ledger([&] {
    ledger_.flush_all();
    if (!may_handle)
      return;
    taken_.clear();
    router_.advance(true);
    ledger_.take_batches(bytes, taken_);
  });
  if (!may_handle || taken_.empty())
    return 0;

  // A handler may drop the inbox.
  std::shared_ptr<open_inbox> keep = shared_from_this();
  try {
    try {
      return handle_taken();
    } catch (handler_trouble& trouble) {
      engine_.fail(std::move(trouble.why));
    }
  } catch (...) {
    spoiled_by_ = std::current_exception();
    throw;
  }
}

void open_inbox::set_handling(bool is_inside) {
  is_handling_ = is_inside;
  engine_.set_in_handler(is_inside);
  if (ledger_.is_dropped())
    handlers_.clear();
}

std::size_t open_inbox::handle_taken() {
  std::size_t count = 0;
  set_handling(true);
  try {
    for (arrived_batch& each : taken_) {
      count += handle_batch(each);
      if (ledger_.is_dropped())
        break;
      engine_.with_lock([&] {
        ledger_.note_handled(each);
        if (&each == &taken_.back())
          ledger_.flush_all();
      });
      each.body = {};
    }
  } catch (...) {
    set_handling(false);
    throw;
  }
  set_handling(false);
  return count;
}

std::size_t open_inbox::handle_batch(const arrived_batch& batch) {
  std::size_t count = 0;
  for (std::span<const std::byte> rest = batch.body.bytes;
       !rest.empty() && !ledger_.is_dropped();) {
    auto type = std::to_integer<std::size_t>(rest.front()) % most_message_types;
    if (!handlers_.at(type))
      throw handler_trouble{{"it has no handler for " + describe_message(type, batch.peer)}};
    std::uint64_t before = batch.handled[type].get();
    try {
      rest = rest.subspan(handle_record(rest, batch));
    } catch (...) {
      std::exception_ptr thrown = std::current_exception();
      if (verdict::in(thrown))
        throw;
      throw handler_trouble{{fmt::format("{}, in the handler for {}", message_of(thrown),
                                         describe_message(type, batch.peer)),
                             thrown}};
    }
    count += batch.handled[type].get() - before;
  }
  return count;
}

/// Handles the first of `records`, or a row of bytewise ones. Returns the bytes that it has read.
std::size_t open_inbox::handle_record(std::span<const std::byte> records,
                                      const arrived_batch& batch) {
  auto mark = std::to_integer<std::size_t>(records.front());
  std::size_t type = mark % most_message_types;
  auto form = static_cast<record_form>(mark - type);
  message_handler& handler = *handlers_[type];
  if (form == record_form::bytewise) {
    std::size_t read = handler.handle_row(records, batch.from, batch.handled[type]);
    if (read == 0)
      reject_record();
    return read;
  }

  std::size_t header = header_bytes(form);
  if (records.size() < header || records.size() - header < word_at(records, 0))
    reject_record();
  message_view message{records.subspan(header, word_at(records, 0)), batch.body.parked.get()};
  buffer_packer packer = packer_for(batch.peer);
  if (form == record_form::encoded) {
    handler.handle(message, batch.from, packer, nullptr);
  } else {
    message_body reply;
    bool is_matched = word_at(records, 1) == handler.reply_type().id;
    if (is_matched)
      handler.handle(message, batch.from, packer, &reply);
    else
      reply.bytes = copy_of(std::as_bytes(std::span{name_in_reports(handler.reply_type())}));
    engine_.with_lock([&] {
      ledger_.reply(batch.peer, is_matched ? packet_kind::reply : packet_kind::wrong_reply,
                    std::move(reply));
    });
  }
  batch.handled[type].add_one();
  return header + message.bytes.size();
}

} // namespace actors::detail
