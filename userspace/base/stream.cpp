#include "base/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/unix_socket.h"

namespace papc {
namespace {

void widen_pipe(const Fd& fd) { fcntl(fd.get(), F_SETPIPE_SZ, 1 << 20); }

void close_stream(Fd& fd, StreamOwner* socket_owner) {
  if (fd && socket_owner != nullptr) {
    std::vector<Fd> descriptors;
    descriptors.push_back(std::exchange(fd, {}));
    socket_owner->close_descriptors(std::move(descriptors));
  }
  fd.reset();
}

// Peeking with no control buffer receives no descriptor, and releases none.
bool has_descriptors_pending(int socket, std::span<char> room) {
  iovec data{room.data(), room.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  return recvmsg(socket, &message, MSG_DONTWAIT | MSG_PEEK) > 0 && (message.msg_flags & MSG_CTRUNC) != 0;
}

}  // namespace

Source::Source(Loop& loop, Fd fd, Event::Callback on_readable, StreamOwner* owner)
    : fd_(std::move(fd)),
      is_socket_(is_socket_descriptor(fd_.get())),
      owner_(owner),
      on_readable_(std::make_shared<Event::Callback>(std::move(on_readable))),
      readable_(loop, fd_.get(), Event::On::readable, [this] { handle_readable(); }) {
  readable_.arm();
}

void Source::handle_readable() {
  if (owner_ == nullptr || owner_->get_allowance() > 0) return (*auto(on_readable_))();
  is_waiting_for_turn_ = true;
  readable_.arm(false);
  owner_->wait_for_turn([this, weak_callback = std::weak_ptr(on_readable_)] {
    const auto callback = weak_callback.lock();
    if (!callback) return;
    is_waiting_for_turn_ = false;
    listen(is_listening_);
    if (fd_ && is_listening_) (*callback)();
  });
}

// A plain recv() would release any passed descriptors on this thread.
ssize_t Source::receive(std::span<char> room, std::vector<Fd>* descriptors) {
  if (owner_ != nullptr && !owner_->can_receive_descriptors() && has_descriptors_pending(fd_.get(), room)) return 0;
  std::vector<Fd> unused;
  const ssize_t size = receive_with_fds(fd_.get(), std::as_writable_bytes(room),
                                        descriptors != nullptr ? *descriptors : unused, MSG_DONTWAIT);
  if (owner_ != nullptr && !unused.empty()) owner_->close_descriptors(std::move(unused));
  return size;
}

size_t Source::read(std::span<char> room, std::vector<Fd>* descriptors) {
  if (owner_ != nullptr) room = room.first(std::min(room.size(), std::max<size_t>(owner_->get_allowance(), 1)));
  const ssize_t size = is_socket_ ? receive(room, descriptors) : ::read(fd_.get(), room.data(), room.size());
  yield_after_transfer(size);
  if (size > 0 && owner_ != nullptr) owner_->charge(size);
  if (size > 0) return size;
  if (size == 0 || (errno != EAGAIN && errno != EINTR)) close();
  return 0;
}

void Source::close() {
  readable_.arm(false);
  close_stream(fd_, is_socket_ ? owner_ : nullptr);
}

void Source::widen() const { widen_pipe(fd_); }

Sink::Sink(Loop& loop, Fd fd, Event::Callback on_drained, StreamOwner* owner)
    : fd_(std::move(fd)),
      queue_(fd_.get(), WriteQueue::Pacing::fair),
      on_drained_(std::move(on_drained)),
      writable_(loop, fd_.get(), Event::On::writable, [this] { flush(); }),
      socket_owner_(is_socket_descriptor(fd_.get()) ? owner : nullptr) {}

void Sink::finish_write(bool succeeded) {
  if (succeeded) {
    writable_.arm(busy());
  } else {
    close();
  }
}

void Sink::write(std::string bytes) { finish_write(!closed() && queue_.write(std::move(bytes))); }

void Sink::lend(std::string_view bytes) { finish_write(!closed() && queue_.write_borrowed(bytes)); }

void Sink::flush() {
  finish_write(queue_.flush());
  if (!busy()) on_drained_();
}

bool Sink::reader_has_gone() const {
  pollfd state{fd_.get(), 0, 0};
  return closed() || poll(&state, 1, 0) > 0;
}

void Sink::close() {
  writable_.arm(false);
  queue_.clear();
  close_stream(fd_, socket_owner_);
}

void Sink::widen() const { widen_pipe(fd_); }

}  // namespace papc
