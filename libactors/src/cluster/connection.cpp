#include "cluster/connection.hpp"

#include <sodium.h>

#include <cstring>

namespace actors::detail {

namespace {

constexpr std::string_view protocol_mark = "libactors\n";
constexpr std::size_t challenge_bytes = 32;
constexpr std::uint32_t largest_frame = 1U << 20U;
/// In a frame's length: the message goes on in the next frame.
constexpr std::uint32_t frame_continues = 1U << 31U;

const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void start_sodium() {
  if (sodium_init() < 0)
    throw error{"libsodium could not start"};
}

} // namespace

job_key key_from(std::string_view secret) {
  start_sodium();
  job_key key{};
  crypto_generichash(key.data(), key.size(), octets(secret), secret.size(), nullptr, 0);
  return key;
}

std::string random_name() {
  start_sodium();
  std::array<unsigned char, 16> bits{};
  std::array<char, 2 * sizeof bits + 1> text{};
  randombytes_buf(bits.data(), bits.size());
  return sodium_bin2hex(text.data(), text.size(), bits.data(), bits.size());
}

connection::connection(role side, const job_key& key, verdict_registry& verdicts)
    : side_(side), key_(key), codec_(verdicts), own_challenge_(random_name()),
      output_(std::string{protocol_mark} + own_challenge_) {}

// The role is part of what is signed, so a proof cannot be played back to its own sender.
std::string connection::proof_by(role side) const {
  std::string signed_text = side == role::caller ? "caller" : "called";
  signed_text +=
      side_ == role::caller ? own_challenge_ + their_challenge_ : their_challenge_ + own_challenge_;
  std::array<unsigned char, crypto_auth_BYTES> proof{};
  crypto_auth(proof.data(), octets(signed_text), signed_text.size(), key_.data());
  return {proof.begin(), proof.end()};
}

void connection::send(const control_message& message) {
  std::string encoded = codec_.encode(message);
  std::string& queue = is_open() ? output_ : held_back_;
  for (std::size_t at = 0; at < encoded.size(); at += largest_frame) {
    std::string_view frame = std::string_view{encoded}.substr(at, largest_frame);
    std::uint32_t head = static_cast<std::uint32_t>(frame.size()) |
                         (at + frame.size() < encoded.size() ? frame_continues : 0);
    queue.append(reinterpret_cast<const char*>(&head), sizeof head).append(frame);
  }
}

std::vector<control_message> connection::receive(std::string_view bytes) {
  std::vector<control_message> messages;
  std::string_view unread = input_.append(bytes);
  while (read_step(unread, messages)) {
  }
  input_.erase(0, input_.size() - unread.size());
  return messages;
}

bool connection::read_step(std::string_view& input, std::vector<control_message>& messages) {
  auto take = [&](std::size_t length) {
    return std::exchange(input, input.substr(length)).substr(0, length);
  };
  if (stage_ == stage::challenging) {
    if (!protocol_mark.starts_with(input.substr(0, protocol_mark.size())))
      throw error{"it is not a libactors job"};
    if (input.size() < protocol_mark.size() + challenge_bytes)
      return false;
    take(protocol_mark.size());
    their_challenge_ = take(challenge_bytes);
    output_ += side_ == role::caller ? proof_by(side_) : "";
    stage_ = stage::proving;
  } else if (stage_ == stage::proving) {
    std::string expected = proof_by(side_ == role::caller ? role::called : role::caller);
    if (input.size() < expected.size())
      return false;
    if (sodium_memcmp(take(expected.size()).data(), expected.data(), expected.size()) != 0)
      throw error{"it has another secret"};
    output_ += (side_ == role::called ? proof_by(side_) : "") + std::exchange(held_back_, {});
    stage_ = stage::open;
  } else {
    std::uint32_t head = 0;
    if (input.size() < sizeof head)
      return false;
    std::memcpy(&head, input.data(), sizeof head);
    std::uint32_t length = head & ~frame_continues;
    if (length > largest_frame)
      throw error{"an oversized control message"};
    if (input.size() < sizeof head + length)
      return false;
    message_so_far_ += take(sizeof head + length).substr(sizeof head);
    if ((head & frame_continues) == 0)
      messages.push_back(codec_.decode(std::exchange(message_so_far_, {})));
  }
  return true;
}

} // namespace actors::detail
