// Closes descriptors that came from a user, off the event loop. close() can block for any time: on a file of a hung
// FUSE mount, on a TCP socket with SO_LINGER, or on a Unix socket that has such descriptors in flight.
#pragma once

#include <vector>

#include "base/fd.h"

namespace papc {

// Each uid has one detached thread, which starts on demand and exits when idle. Like the descriptor table, the state is
// process-wide. All functions are thread-safe.
class DescriptorCloser {
 public:
  static constexpr size_t max_backlog_count = 512;
  static constexpr const char* backlog_message =
      "closing a descriptor that this user passed to the daemon is blocked, and too many others wait behind it. "
      "Unmount "
      "or resume the user's hung filesystem, or end the peer of its lingering socket";

  // Never blocks, and always takes ownership. Empty descriptors are ignored.
  static void close(uid_t uid, std::vector<Fd> descriptors);
  static void close(uid_t uid, Fd descriptor);
  // For a connection that was accepted only to be refused, which callers cannot avoid receiving. A second thread of
  // `uid` closes these, and SIGURG interrupts it if it lingers, so they do not accumulate.
  static void close_rejected_socket(uid_t uid, Fd socket);

  // The number of descriptors of `uid` that are queued or being closed.
  static size_t get_backlog_count(uid_t uid);
  // While this is true, callers must receive no more descriptors from `uid`. That is what bounds the backlog.
  static bool is_backlogged(uid_t uid) { return get_backlog_count(uid) >= max_backlog_count; }
};

}  // namespace papc
