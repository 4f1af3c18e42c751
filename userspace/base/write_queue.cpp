#include "base/write_queue.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <array>

#include "base/worker.h"

namespace papc {

bool is_socket_descriptor(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

void yield_after_transfer(ssize_t byte_count) {
  if (byte_count >= ssize_t{bytes_a_turn / 4}) give_way();
}

WriteQueue::WriteQueue(int fd, Pacing pacing) : fd_(fd), is_socket_(is_socket_descriptor(fd)), pacing_(pacing) {}

ssize_t WriteQueue::write_once(Pieces pieces) {
  std::array<iovec, 8> vectors{};
  msghdr message{.msg_iov = vectors.data()};
  size_t remaining_bytes = pacing_ == Pacing::fair ? bytes_a_turn : SIZE_MAX;
  for (const std::string_view piece : pieces) {
    const size_t length = std::min(piece.size(), remaining_bytes);
    vectors.at(message.msg_iovlen++) = {const_cast<char*>(piece.data()), length};
    remaining_bytes -= length;
  }
  const ssize_t size = is_socket_ ? sendmsg(fd_, &message, MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : writev(fd_, vectors.data(), static_cast<int>(message.msg_iovlen));
  if (size < 0) return errno == EAGAIN || errno == EINTR ? 0 : -1;
  written_bytes_ += size;
  if (pacing_ == Pacing::fair) yield_after_transfer(size);
  return size;
}

void WriteQueue::enqueue(std::string bytes, size_t offset) {
  if (offset == bytes.size()) return;
  owned_bytes_ += bytes.size();
  queued_bytes_ += bytes.size() - offset;
  Chunk& chunk = chunks_.emplace_back(std::move(bytes));
  chunk.unwritten = std::string_view(chunk.storage).substr(offset);
}

bool WriteQueue::write(std::string bytes) {
  const ssize_t size = empty() ? write_once({bytes}) : 0;
  if (size < 0) return false;
  enqueue(std::move(bytes), size);
  return true;
}

bool WriteQueue::write_pieces(Pieces pieces) {
  const ssize_t size = empty() ? write_once(pieces) : 0;
  if (size < 0) return false;
  size_t total_bytes = 0;
  for (const std::string_view piece : pieces) total_bytes += piece.size();
  size_t skip_bytes = size;
  std::string remainder;
  remainder.reserve(total_bytes - skip_bytes);
  for (const std::string_view piece : pieces) {
    const size_t offset = std::min(skip_bytes, piece.size());
    remainder.append(piece.substr(offset));
    skip_bytes -= offset;
  }
  enqueue(std::move(remainder), 0);
  return true;
}

bool WriteQueue::write_borrowed(std::string_view bytes, std::shared_ptr<const std::string> owner) {
  const ssize_t size = empty() ? write_once({bytes}) : 0;
  if (size < 0) return false;
  bytes.remove_prefix(size);
  queued_bytes_ += bytes.size();
  if (!bytes.empty()) chunks_.push_back({.owner = std::move(owner), .unwritten = bytes});
  return true;
}

bool WriteQueue::flush() {
  while (!empty()) {
    Chunk& chunk = chunks_.front();
    const ssize_t size = write_once({chunk.unwritten});
    if (size < 0) return false;
    queued_bytes_ -= size;
    chunk.unwritten.remove_prefix(size);
    if (!chunk.unwritten.empty()) break;
    owned_bytes_ -= chunk.storage.size();
    chunks_.pop_front();
  }
  return true;
}

void WriteQueue::clear() {
  chunks_.clear();
  queued_bytes_ = owned_bytes_ = 0;
}

}  // namespace papc
