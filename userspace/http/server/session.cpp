#include "http/server/session.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>

#include "http/body.h"
#include "mcp/compose.h"

namespace papc::http {
namespace {

constexpr size_t large_message_bytes = 65536;

std::pair<Fd, Fd> make_stream_pair() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace

Session::Session(Context& context, const Bearer& bearer)
    : context_(context), bearer_(bearer), timer_(context.loop, [this] {
        if (!is_open()) return finish_if_ended();
        const auto remaining = std::chrono::ceil<std::chrono::microseconds>(context_.idle_timeout - idle_time());
        remaining.count() > 0 ? timer_.arm_after(remaining) : close("the session was idle");
      }) {
  auto [local_end, server_end] = make_stream_pair();
  auto [local_stderr, server_stderr] = make_stream_pair();
  run_ = context.launch(bearer, {server_end.get(), server_end.get(), server_stderr.get()});
  socket_.emplace(context.loop, std::move(local_end), [this] { read_output(); });
  errors_.emplace(context.loop, std::move(local_stderr), [this] { read_errors(); });
  status_ready_.emplace(context.loop, run_.fd, Event::On::readable, [this] { read_status(); }).arm();
  timer_.arm_after(context.idle_timeout);
}

void Session::post(Post& post) {
  if (socket_->unsent_bytes() > mcp::max_message_bytes)
    throw HttpError(503, "the server has not read its earlier messages. Wait for it");
  if (post.body->size() > large_message_bytes) context_.on_large();
  last_used_ = Clock::now();
  handle_post(post);
}

// The byte after `message` in the body is a comma, a bracket or whitespace, so it can be overwritten with a newline.
void Session::send_to_server(const Post& post, std::string_view message) {
  post.body->at(message.data() - post.body->data() + message.size()) = '\n';
  socket_->write(post.body, {message.data(), message.size() + 1});
}

void Session::reject_server_request(const mcp::Message& request, std::string_view reason) {
  if (socket_->unsent_bytes() < mcp::max_message_bytes)
    send_to_server(mcp::error_response(request.id, mcp::ErrorCode::internal, reason));
}

void Session::track_response(const std::shared_ptr<ResponseWriter>& reply, std::function<void()> on_disconnect) {
  std::erase_if(open_responses_, [](const auto& other) { return !other->is_open(); });
  open_responses_.push_back(reply);
  reply->on_disconnect = [this, callback = std::move(on_disconnect)] {
    last_used_ = Clock::now();
    if (callback) callback();
  };
}

Session::Clock::duration Session::idle_time() const {
  return std::ranges::any_of(open_responses_, &ResponseWriter::is_open) ? Clock::duration() : Clock::now() - last_used_;
}

void Session::read_output() {
  const auto size = socket_->read(lines_.room());
  if (!size) {
    output_ended_ = true;
    socket_->listen(false);
    return finish_if_ended();
  }
  lines_.filled(*size);
  while (const auto line = is_open() ? lines_.next() : std::nullopt) {
    if (line->text.size() > large_message_bytes) context_.on_large();
    // The daemon has validated the line, and a second full parse would dominate the cost here.
    auto response = skim_response(line->text);
    for (const auto& message :
         response ? std::vector{std::move(*response)} : context_.inspector.inspect(*line).messages) {
      if (is_response(message)) last_used_ = Clock::now();
      if (is_open()) handle_message(message);
    }
  }
}

void Session::read_errors() {
  if (const auto bytes = errors_->read()) return void(write_all(STDERR_FILENO, *bytes));
  errors_.reset();
  finish_if_ended();
}

void Session::read_status() {
  try {
    const auto status = run_.read_status();
    if (!status) return;
    outcome_ = fmt::format("the server exited with status {}", *status);
    server_failed_ = true;
  } catch (const std::exception& error) {
    outcome_ = error.what();
  }
  status_ready_.reset();
  run_ = {};
  finish_if_ended();
}

// The exit status can arrive before the server's last output, so this waits for both.
void Session::finish_if_ended() {
  if (!outcome_ || errors_ || (is_open() && !output_ended_)) return;
  if (is_open()) write_all(STDERR_FILENO, "papc: " + *outcome_ + "\n");
  end_calls(*outcome_, server_failed_);
  context_.on_end(*this);
}

void Session::close(const std::string& reason) {
  end_calls(reason, false);
  timer_.arm_after({});  // the server may have exited already
}

void Session::end_calls(const std::string& reason, bool server_failed) {
  if (!is_open()) return;
  socket_.reset();
  fail_calls("papc: " + reason, server_failed);
  for (const auto& reply : open_responses_) reply->end(200);
}

}  // namespace papc::http
