// Non-blocking writes to a pipe or stream socket. Bytes that the descriptor does not accept are queued, in order.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

namespace papc {

// The most that one stream moves before the others have their turn.
inline constexpr size_t bytes_a_turn = 128 << 10;

// The owner keeps the descriptor open, and calls flush() when it is writable and the queue is not empty.
// Each write and flush() returns false if a system call failed; the owner must then call clear().
class WriteQueue {
 public:
  using Pieces = std::initializer_list<std::string_view>;
  // `fair` limits each system call to `bytes_a_turn`, and yields the CPU after a large one.
  enum class Pacing { none, fair };

  // A pipe must have O_NONBLOCK. A socket need not.
  WriteQueue(int fd, Pacing pacing);

  [[nodiscard]] bool write(std::string bytes);
  // Gathers at most 8 `pieces` in one system call, and copies only the unwritten remainder.
  [[nodiscard]] bool write_pieces(Pieces pieces);
  // Does not copy `bytes`, which must stay valid while queued. The queue holds `owner` until then.
  [[nodiscard]] bool write_borrowed(std::string_view bytes, std::shared_ptr<const std::string> owner = {});
  [[nodiscard]] bool flush();
  void clear();

  bool empty() const { return chunks_.empty(); }
  size_t queued_bytes() const { return queued_bytes_; }
  // The size of the queued chunks that are not borrowed, including their written parts.
  size_t owned_bytes() const { return owned_bytes_; }
  uint64_t written_bytes() const { return written_bytes_; }

 private:
  struct Chunk {
    std::string storage;
    std::shared_ptr<const std::string> owner;
    std::string_view unwritten;
  };

  // Returns the number of bytes written, or -1 on failure.
  ssize_t write_once(Pieces pieces);
  void enqueue(std::string bytes, size_t offset);

  int fd_;
  bool is_socket_;
  Pacing pacing_;
  std::deque<Chunk> chunks_;
  size_t queued_bytes_ = 0;
  size_t owned_bytes_ = 0;
  uint64_t written_bytes_ = 0;
};

// A socket's file status flags are shared with its other holders, so I/O on one passes MSG_DONTWAIT instead.
bool is_socket_descriptor(int fd);
// Yields the CPU if `byte_count` is large, so that the process at the other end of the stream runs first.
void yield_after_transfer(ssize_t byte_count);

}  // namespace papc
