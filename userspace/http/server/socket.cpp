#include "http/server/socket.h"

#include <sys/socket.h>

#include <array>

namespace papc::http {

Socket::Socket(Loop& loop, Fd fd, Event::Callback on_readable)
    : fd_(std::move(fd)),
      queue_(fd_.get(), WriteQueue::Pacing::none),
      readable_(loop, fd_.get(), Event::On::readable, std::move(on_readable)),
      writable_(loop, fd_.get(), Event::On::writable, [this] { finish_write(queue_.flush()); }) {
  readable_.arm();
}

std::optional<size_t> Socket::read(std::span<char> buffer) {
  const ssize_t size = recv(fd_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size > 0) return size;
  return size < 0 && (errno == EAGAIN || errno == EINTR) ? std::optional(0) : std::nullopt;
}

std::optional<std::string_view> Socket::read() {
  static std::array<char, 256 << 10> buffer;
  const auto size = read(buffer);
  return size ? std::optional(std::string_view(buffer.data(), *size)) : std::nullopt;
}

void Socket::write(WriteQueue::Pieces pieces) { finish_write(queue_.write_pieces(pieces)); }

void Socket::write(std::shared_ptr<const std::string> owner, std::string_view part) {
  finish_write(queue_.write_borrowed(part, std::move(owner)));
}

void Socket::finish_write(bool succeeded) {
  if (!succeeded) return abort();
  writable_.arm(!queue_.empty());
  if (is_finishing_ && queue_.empty()) shutdown(fd_.get(), SHUT_WR);
}

void Socket::finish() {
  is_finishing_ = true;
  finish_write(queue_.flush());
}

void Socket::abort() {
  queue_.clear();
  shutdown(fd_.get(), SHUT_RDWR);
  writable_.arm(false);
  readable_.arm();
}

}  // namespace papc::http
