#include "mediator/control/connection.h"

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "mediator/state/descriptor_closer.h"

namespace papc {
namespace {

using nlohmann::json;

constexpr size_t max_request_bytes = 16384;
// Handling a message costs about as much as reading this many bytes.
constexpr size_t control_message_cost_bytes = 8192;

json parse_message(std::string_view line) {
  return json::parse(line, [](int depth, json::parse_event_t, const json& value) {
    // Every number in a request is read as an integer, and a large float has no defined conversion to one.
    if (value.is_number_float()) throw Error("a number in the request is not a 64-bit integer");
    return depth < 4;
  });
}

}  // namespace

winsize parse_window_size(const json& message) {
  const auto size = message.value("window", std::array<uint16_t, 4>{});
  return {size[0], size[1], size[2], size[3]};
}

Connection::Connection(Loop& loop, Fd socket, Fd socket_copy, std::shared_ptr<UserResources> resources,
                       Callbacks callbacks)
    : loop_(loop),
      resources_(std::move(resources)),
      slot_(resources_->acquire_connection_slot()),
      callbacks_(std::move(callbacks)),
      reservation_(resources_,
                   [this](const std::string&) {
                     sink_.close();  // an error cannot follow a partly written line
                     finish(failure_status);
                     handle_drained();
                   }),
      source_(
          loop, std::move(socket), [this] { run_guarded([this] { read_input(); }); }, resources_.get()),
      sink_(loop, std::move(socket_copy), [this] { handle_drained(); }, resources_.get()) {}

Connection::~Connection() { resources_->close_descriptors(std::move(descriptors_)); }

void Connection::run_guarded(const std::function<void()>& task) {
  try {
    task();
  } catch (const json::exception&) {
    finish(failure_status, "the daemon cannot read this request. Use the papc that the daemon was started from");
  } catch (const std::exception& error) {
    finish(failure_status, error.what());
  }
}

void Connection::read_input() {
  if (!has_request_ && !resources_->can_receive_descriptors()) throw Error(DescriptorCloser::backlog_message);
  std::array<char, 4096> chunk;
  input_.append(chunk.data(), source_.read(chunk, has_request_ ? nullptr : &descriptors_));
  if (source_.ended()) {
    sink_.close();
    return finish(failure_status);
  }
  if (input_.size() > max_request_bytes || descriptors_.size() > launch_fd_count) {
    resources_->close_descriptors(std::exchange(descriptors_, {}));
    throw Error("the request is too large");
  }
  for (size_t end = 0; !is_finished_ && (end = input_.find('\n')) != std::string::npos; input_.erase(0, end + 1)) {
    resources_->charge(control_message_cost_bytes);
    handle_message(parse_message(std::string_view(input_).substr(0, end)));
  }
}

void Connection::handle_message(const json& message) {
  if (!std::exchange(has_request_, true)) {
    if (descriptors_.empty()) throw Error("the request does not show the caller's mount namespace");
    return callbacks_.on_request(*this, message);
  }
  if (message.contains("window")) {
    if (session_) session_->resize(parse_window_size(message));
    return;
  }
  const int signal_number = message.at("signal");
  session_ ? session_->signal(signal_number) : finish(128 + signal_number % NSIG);
}

// If the second duplicate() throws, closing the first does not block: it is not the socket's last descriptor.
ipc::CallerCredentials Connection::copy_credentials() const {
  return {copy_socket(), duplicate(descriptors_.at(namespace_fd).get())};
}

void Connection::send_response(const json& response) {
  send_lines(response.dump(-1, ' ', false, json::error_handler_t::replace) + "\n");
}

void Connection::send_lines(std::string lines) {
  sink_.write(std::move(lines));
  reservation_.resize(sink_.owned_bytes());
}

void Connection::wait_until_drained(std::function<void()> callback) {
  on_drained_ = std::move(callback);
  if (!sink_.busy()) handle_drained();
}

void Connection::handle_drained() {
  reservation_.resize(0);
  if (on_drained_) run_guarded(std::exchange(on_drained_, nullptr));
}

void Connection::finish(int status, const std::string& message) {
  source_.listen(false);
  if (std::exchange(is_finished_, true)) return;
  loop_.defer(callback_guard_.guard([this, status, message] {
    session_.reset();  // so that its records are stored by the time that the caller exits
    send_response(message.empty() ? json{{"exit", status}} : json{{"exit", status}, {"error", message}});
    wait_until_drained([this] { loop_.defer(callback_guard_.guard([this] { auto(callbacks_.on_closed)(*this); })); });
  }));
}

void Connection::end_session(const std::string& message) {
  session_.reset();
  finish(failure_status, message);
}

void Connection::prepare_for_reload(bool lowers_clearance) {
  if (is_finished_) session_.reset();
  if (depends_on_clearance_ && lowers_clearance)
    finish(failure_status, "a reload of the policy has changed who is cleared for what. Run the command again");
}

}  // namespace papc
