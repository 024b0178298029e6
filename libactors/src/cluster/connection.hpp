#pragma once

#include "cluster/codec.hpp"

#include <array>

namespace actors::detail {

/// What both ends of a connection must have.
using job_key = std::array<unsigned char, 32>;

job_key key_from(std::string_view secret);

/// 128 random bits, as text.
std::string random_name();

/// One connection between two processes, as bytes in and out.
///
/// Each end sends a mark and a fresh challenge. The caller proves that it has the key, and only
/// then does the called end. Until that is done, nothing is read but those few bytes. After it,
/// messages go in frames with a length, of at most a mebibyte each.
class connection {
public:
  enum class role : std::uint8_t { caller, called };

  connection(role side, const job_key& key, verdict_registry& verdicts);

  bool is_open() const { return stage_ == stage::open; }

  /// Whether the other end has spoken this protocol and is yet to prove itself.
  bool awaits_proof() const { return stage_ == stage::proving; }

  /// Queues `message`, to go once the connection is open.
  void send(const control_message& message);

  /// Returns the messages that `bytes` complete. Throws `error` if the connection must be dropped.
  std::vector<control_message> receive(std::string_view bytes);

  /// What is to be written now.
  std::string take_output() { return std::exchange(output_, {}); }

private:
  enum class stage : std::uint8_t { challenging, proving, open };

  std::string proof_by(role side) const;
  bool read_step(std::string_view& input, std::vector<control_message>& messages);

  role side_;
  job_key key_;
  codec codec_;
  stage stage_ = stage::challenging;
  std::string own_challenge_;
  std::string their_challenge_;
  std::string input_;
  std::string output_;
  std::string held_back_;
  std::string message_so_far_;
};

} // namespace actors::detail
