#pragma once

#include "gpu/device_op.hpp"
#include "gpu/queue_setup.hpp"

#include <memory>
#include <thread>

namespace actors::detail {

/// Carries out one rank's agreed device calls, one after another on the GPU. Any thread may use it,
/// and only `launch` and `join` block. It takes no thread and no GPU before its first op.
///
/// All ranks must submit their ops in an order that is consistent across communicators, which they
/// do if each announces a device call only once its earlier ones are agreed.
class device_queue {
public:
  explicit device_queue(queue_setup setup);
  device_queue(const device_queue&) = delete;
  device_queue& operator=(const device_queue&) = delete;

  /// Closes and joins.
  ~device_queue();

  /// Who is to launch an op.
  enum class launcher_of : std::uint8_t { launch_thread, caller };

  /// Takes an op, and returns who is to launch it. That is its caller only if that is `wanted`, and
  /// must then `launch` it soon. Only one thread at a time may call this.
  launcher_of submit(std::shared_ptr<device_op> op,
                     launcher_of wanted = launcher_of::launch_thread);

  /// The same offer, for an op that has been submitted.
  launcher_of claim(const device_op& op);

  /// Returns when the op is launched or abandoned.
  void launch(const device_op& op);

  /// Whether these world ranks have a link of their own.
  bool has_link(std::span<const int> members) const;

  /// Says that somebody is waiting for the end of the ops so far, which is otherwise noticed late.
  void hurry();

  void deliver(gpu_message message);

  /// Stops all of this rank's work. Its unfinished and later ops are abandoned with `verdict`.
  void abort(const std::exception_ptr& verdict);

  /// What stopped it, here or on a peer; or null.
  std::exception_ptr verdict() const;

  /// Whether every op has finished or been abandoned.
  bool is_idle() const;

  /// Starts the end of the links, and abandons unfinished ops.
  void close();

  /// Waits for that end, within the limits; no hook is called afterwards. It needs all members of
  /// the links, so close all the queues of a process before joining one.
  void join();

private:
  struct parts;

  std::shared_ptr<parts> parts_;
  std::thread launch_thread_;
  std::thread watch_thread_;
};

} // namespace actors::detail
