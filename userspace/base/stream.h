// The two ends of a pipe or Unix socket, used without ever blocking.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/fd.h"
#include "base/loop.h"
#include "base/write_queue.h"

namespace papc {

// Limits what the streams of one untrusted peer can cost the others. It must outlive its streams.
class StreamOwner {
 public:
  virtual ~StreamOwner() = default;

  // Takes sockets, and descriptors that arrived on them, since closing either can block.
  virtual void close_descriptors(std::vector<Fd> descriptors) = 0;
  // If false, a socket whose next bytes carry descriptors is closed instead of read.
  virtual bool can_receive_descriptors() const = 0;
  // The most bytes for one read. If 0, the reader must call wait_for_turn().
  virtual size_t get_allowance() const = 0;
  virtual void charge(size_t byte_count) = 0;
  virtual void wait_for_turn(std::function<void()> callback) = 0;
};

class Source {
 public:
  Source(Loop& loop, Fd fd, Event::Callback on_readable, StreamOwner* owner = nullptr);
  ~Source() { close(); }

  // Returns 0 if nothing has come, or the stream has ended. Descriptors that arrive are appended to `descriptors`, or
  // closed if that is null.
  size_t read(std::span<char> room, std::vector<Fd>* descriptors = nullptr);
  int get_fd() const { return fd_.get(); }
  bool ended() const { return !fd_; }
  void listen(bool on) {
    is_listening_ = on;
    if (fd_) readable_.arm(on && !is_waiting_for_turn_);
  }
  void close();
  // Lets a pipe of papc's own hold more, for large messages.
  void widen() const;

 private:
  void handle_readable();
  ssize_t receive(std::span<char> room, std::vector<Fd>* descriptors);

  Fd fd_;
  bool is_socket_;
  StreamOwner* owner_;
  std::shared_ptr<Event::Callback> on_readable_;  // shared, since it may destroy this object
  bool is_listening_ = true;
  bool is_waiting_for_turn_ = false;
  Event readable_;
};

class Sink {
 public:
  // `on_drained` runs when all that had to wait has been written, or the reader has gone.
  Sink(Loop& loop, Fd fd, Event::Callback on_drained, StreamOwner* owner = nullptr);
  ~Sink() { close(); }

  void write(std::string bytes);
  // As write(), with no copy: `bytes` must stay as they are while the sink is busy.
  void lend(std::string_view bytes);
  bool busy() const { return !queue_.empty(); }
  size_t owned_bytes() const { return queue_.owned_bytes(); }
  uint64_t bytes_written() const { return queue_.written_bytes(); }
  bool closed() const { return !fd_; }
  bool reader_has_gone() const;
  // Drops what is waiting.
  void close();
  void widen() const;

 private:
  void finish_write(bool succeeded);
  void flush();

  Fd fd_;
  WriteQueue queue_;
  Event::Callback on_drained_;
  Event writable_;
  StreamOwner* socket_owner_;  // null for a pipe
};

}  // namespace papc
