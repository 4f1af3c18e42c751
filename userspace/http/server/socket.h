// A non-blocking, bidirectional stream socket.
#pragma once

#include <optional>
#include <span>

#include "base/loop.h"
#include "base/write_queue.h"

namespace papc::http {

class Socket {
 public:
  // `on_readable` also runs at end of stream and after an error. It may destroy the socket.
  Socket(Loop& loop, Fd fd, Event::Callback on_readable);

  // Returns nullopt at end of stream.
  std::optional<size_t> read(std::span<char> buffer);
  // Reads into a buffer that all sockets share. The result is valid until the next such call.
  std::optional<std::string_view> read();
  void listen(bool on) { readable_.arm(on); }

  void write(WriteQueue::Pieces pieces);
  // Writes `part`, a substring of `owner`, without copying it.
  void write(std::shared_ptr<const std::string> owner, std::string_view part);
  size_t unsent_bytes() const { return queue_.queued_bytes(); }
  uint64_t sent_bytes() const { return queue_.written_bytes(); }
  // Shuts down the write direction once the queue is empty.
  void finish();
  // Discards the queue, and shuts down both directions.
  void abort();

 private:
  void finish_write(bool succeeded);

  Fd fd_;
  WriteQueue queue_;
  bool is_finishing_ = false;
  Event readable_;
  Event writable_;
};

}  // namespace papc::http
