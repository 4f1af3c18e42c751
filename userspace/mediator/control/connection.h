// The transport of the control socket. A caller sends one JSON request on a line, with descriptors, and reads JSON
// lines until one holds "exit". Its later lines are signals and window sizes for its session.
#pragma once

#include <list>
#include <nlohmann/json_fwd.hpp>

#include "mediator/session/session.h"

namespace papc {

// The descriptors of a request, in order. Every request has the first, and `run` and `exec` have all.
enum RequestFd {
  namespace_fd,                    // the caller's mount namespace
  spec_fd,                         // a sealed LaunchSpec, or the text of a message
  relayed_fds,                     // three: see ipc::Launch
  original_fds = relayed_fds + 3,  // likewise
  launch_fd_count = original_fds + 3,
};

// The size of the caller's terminal.
winsize parse_window_size(const nlohmann::json& message);

// Any descriptor from the caller can block in close(), and so can the socket. All are closed by DescriptorCloser.
class Connection {
 public:
  struct Callbacks {
    std::function<void(Connection&, const nlohmann::json& request)> on_request;
    std::function<void(const Connection&)> on_closed;  // must destroy the connection
  };

  // `socket` and `socket_copy` refer to the same socket.
  Connection(Loop& loop, Fd socket, Fd socket_copy, std::shared_ptr<UserResources> resources, Callbacks callbacks);
  ~Connection();

  uint32_t get_uid() const { return resources_->get_uid(); }
  const std::shared_ptr<UserResources>& get_resources() const { return resources_; }
  // Indexed by RequestFd. Whoever moves one out must not close it on the event loop.
  std::vector<Fd>& get_descriptors() { return descriptors_; }
  ipc::CallerCredentials copy_credentials() const;
  Fd copy_socket() const { return duplicate(source_.get_fd()); }

  void send_response(const nlohmann::json& response);
  void send_lines(std::string lines);
  bool is_output_closed() const { return sink_.closed(); }
  // Runs `callback` once all output has been written, which may be at once.
  void wait_until_drained(std::function<void()> callback);
  // Ends the session, sends the exit status, and closes. Only the first call has an effect.
  void finish(int status, const std::string& message = {});
  bool is_finished() const { return is_finished_; }

  // Runs `task`, and finishes with the message of any exception from it.
  void run_guarded(const std::function<void()>& task);
  // Wraps `callback` in run_guarded(), and disables it once the connection has finished. Another thread may copy and
  // destroy the result.
  template <typename Callback>
  auto guard(Callback callback) {
    return callback_guard_.guard([this, guarded = std::move(callback)](auto&&... arguments) {
      if (!is_finished_) run_guarded([&] { guarded(std::forward<decltype(arguments)>(arguments)...); });
    });
  }
  // As guard(), for a request to the user's worker. A hung worker's queue holds that request's descriptors, so the
  // result keeps the connection's slot in use.
  template <typename Callback>
  auto guard_worker_response(Callback callback) {
    return [slot = slot_, guarded = guard(std::move(callback))](auto&& response) { guarded(response); };
  }
  // Keeps a handler's state for as long as the connection exists.
  void set_handler_state(std::shared_ptr<void> state) { handler_state_ = std::move(state); }

  void set_session(std::unique_ptr<Session> session) { session_ = std::move(session); }
  // Null once it has ended.
  Session* get_session() const { return is_finished_ ? nullptr : session_.get(); }
  // Nothing more is relayed after this returns.
  void end_session(const std::string& message);

  // Makes a reload that lowers any clearance finish this connection.
  void mark_clearance_dependent() { depends_on_clearance_ = true; }
  // Drops its references into the active policy, apart from those of a running session.
  void prepare_for_reload(bool lowers_clearance);

 private:
  void read_input();
  void handle_message(const nlohmann::json& message);
  void handle_drained();

  Loop& loop_;
  std::shared_ptr<UserResources> resources_;
  std::shared_ptr<void> slot_;
  Callbacks callbacks_;
  UserResources::Reservation reservation_;
  std::vector<Fd> descriptors_;
  std::string input_;
  bool has_request_ = false;
  bool is_finished_ = false;
  bool depends_on_clearance_ = false;
  std::function<void()> on_drained_;
  Source source_;
  Sink sink_;
  std::shared_ptr<void> handler_state_;
  std::unique_ptr<Session> session_;
  CallbackGuard callback_guard_;
};

using ConnectionList = std::list<Connection>;

}  // namespace papc
