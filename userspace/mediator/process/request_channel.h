// The mediator's end of a channel to the supervisor or to a worker. It never blocks, since the other end can.
#pragma once

#include <sys/socket.h>

#include <deque>
#include <map>

#include "base/callback_guard.h"
#include "base/loop.h"
#include "ipc/channel.h"
#include "ipc/user_requests.h"

namespace papc {

// `Response` is a variant that has ipc::Failure.
template <typename Response>
class RequestChannel {
 public:
  using Handler = std::move_only_function<void(Response)>;

  struct Callbacks {
    std::function<void(Response)> on_notification;  // gets each response that has no request
    std::function<void()> on_close;
    std::function<void(std::vector<Fd>)> close_descriptors;  // gets those of each request, sent or not
  };

  RequestChannel(Loop& loop, Callbacks callbacks) : loop_(loop), callbacks_(std::move(callbacks)) {}

  // Requests are queued until this is called.
  void connect(Fd socket) {
    socket_ = std::move(socket);
    readable_.emplace(loop_, socket_.get(), Event::On::readable, [this] { receive_response(); }).arm();
    writable_.emplace(loop_, socket_.get(), Event::On::writable, [this] { send_queued(); });
    send_queued();
  }

  template <typename Request>
  void send_request(Request request, Handler handler) {
    queue_.emplace_back(last_id_ + 1, ipc::make_packet(std::move(request), last_id_ + 1));
    handlers_[++last_id_] = std::move(handler);
    if (socket_) send_queued();
  }

  // Stops using the socket, and passes `reason` to the handler of each pending request.
  void fail_pending_requests(const std::string& reason) {
    readable_.reset();
    writable_.reset();
    socket_.reset();
    for (auto& [id, packet] : std::exchange(queue_, {})) callbacks_.close_descriptors(std::move(packet.fds));
    for (auto& [id, handler] : std::exchange(handlers_, {})) handler(ipc::Failure{reason});
  }

  size_t count_pending_requests() const { return handlers_.size(); }
  int get_fd() const { return socket_.get(); }

 private:
  void send_queued() {
    for (; !queue_.empty(); queue_.pop_front()) {
      auto& [id, packet] = queue_.front();
      if (!ipc::send_packet(socket_.get(), packet, MSG_DONTWAIT)) {
        if (errno == EAGAIN || errno == EPIPE || errno == ECONNRESET) break;
        const ipc::Failure failure{"cannot reach the supervisor: " + std::generic_category().message(errno)};
        loop_.defer(callback_guard_.guard([this, id, failure] { run_handler(id, failure); }));
      }
      if (!packet.fds.empty()) callbacks_.close_descriptors(std::move(packet.fds));
    }
    writable_.value().arm(!queue_.empty());
  }

  void receive_response() {
    auto packet = ipc::receive_packet(socket_.get());
    if (!packet) return callbacks_.on_close();
    Response response;
    try {
      response = ipc::decode_packet<Response>(*packet);
    } catch (const Error& error) {
      response = ipc::Failure{error.what()};  // as when this process is at its descriptor limit
    }
    if (packet->request_id == 0) return callbacks_.on_notification(std::move(response));
    run_handler(packet->request_id, std::move(response));
  }

  void run_handler(uint64_t id, Response response) {
    if (auto handler = handlers_.extract(id)) handler.mapped()(std::move(response));
  }

  Loop& loop_;
  Callbacks callbacks_;
  Fd socket_;
  std::optional<Event> readable_;
  std::optional<Event> writable_;
  std::deque<std::pair<uint64_t, ipc::Packet>> queue_;
  std::map<uint64_t, Handler> handlers_;
  uint64_t last_id_ = 0;
  CallbackGuard callback_guard_;
};

}  // namespace papc
