#include "http/client/http_client.h"

#include <fmt/core.h>

#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace papc::http {
namespace {

// libcurl rounds idle time down, so it reuses a connection for under 2 s. That is within servers' keep-alive timeouts,
// which matters because a request that races with the server's close is not retried.
constexpr long max_connection_idle_seconds = 1;
constexpr long receive_buffer_bytes = 100 << 10;
constexpr const char* connection_closed = "it closed the connection";

}  // namespace

HttpClient::SocketEvents::SocketEvents(HttpClient& client, int fd)
    : readable(client.loop_, fd, Event::On::readable, [&client, fd] { client.run_transfers(fd, CURL_CSELECT_IN); }),
      writable(client.loop_, fd, Event::On::writable, [&client, fd] { client.run_transfers(fd, CURL_CSELECT_OUT); }) {}

HttpClient::HttpClient(Loop& loop, LocalServer& server)
    : loop_(loop),
      server_(server),
      timer_(loop, [this] { run_transfers(CURL_SOCKET_TIMEOUT, 0); }),
      multi_(curl_.multi_init(), curl_.multi_cleanup) {
  if (!multi_) throw Error("curl_multi_init() failed");
  curl_.multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &update_socket);
  curl_.multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
  curl_.multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, &update_timer);
  curl_.multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
}

int HttpClient::update_socket(CURL*, curl_socket_t fd, int conditions, void* self, void*) try {
  HttpClient& client = *static_cast<HttpClient*>(self);
  if (conditions == CURL_POLL_REMOVE) {
    client.sockets_.erase(fd);
    return 0;
  }
  SocketEvents& events = client.sockets_.try_emplace(fd, client, fd).first->second;
  events.readable.arm((conditions & CURL_POLL_IN) != 0);
  events.writable.arm((conditions & CURL_POLL_OUT) != 0);
  return 0;
} catch (const std::exception&) {
  return -1;
}

int HttpClient::update_timer(CURLM*, long timeout_ms, void* self) try {
  Event& timer = static_cast<HttpClient*>(self)->timer_;
  timeout_ms < 0 ? timer.arm(false) : timer.arm_after(std::chrono::milliseconds(timeout_ms));
  return 0;
} catch (const std::exception&) {
  return -1;
}

void HttpClient::run_transfers(curl_socket_t fd, int conditions) {
  int count = 0;
  if (const CURLMcode result = curl_.multi_socket_action(multi_.get(), fd, conditions, &count); result != CURLM_OK)
    throw Error(fmt::format("curl_multi_socket_action() failed with code {}", std::to_underlying(result)));
  while (const CURLMsg* message = curl_.multi_info_read(multi_.get(), &count)) {
    void* transfer = nullptr;
    curl_.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
    static_cast<HttpTransfer*>(transfer)->finish(message->data.result);
  }
}

void HttpTransfer::set_option(CURLoption option, auto value) {
  if (const CURLcode result = curl_.easy_setopt(easy_.get(), option, value); result != CURLE_OK)
    throw Error(
        fmt::format("curl_easy_setopt({}) failed: {}", std::to_underlying(option), curl_.easy_strerror(result)));
}

bool HttpTransfer::run_callback(const auto& callback) try {
  callback();
  return true;
} catch (const std::exception& error) {
  error_ = error.what();
  return false;
}

HttpTransfer::HttpTransfer(HttpClient& client, Request request, Handlers handlers)
    : client_(client),
      curl_(client.curl_),
      body_(std::move(request.body)),
      handlers_(std::move(handlers)),
      fields_(nullptr, curl_.slist_free_all),
      easy_(curl_.easy_init(), curl_.easy_cleanup) {
  if (!run_callback([&] { start(request.fields); }))
    start_failed_.emplace(client.loop_, [this] { finish(CURLE_FAILED_INIT); }).arm_after({});
}

HttpTransfer::~HttpTransfer() { curl_.multi_remove_handle(client_.multi_.get(), easy_.get()); }

void HttpTransfer::add_field(const std::string& line) {
  curl_slist* fields = curl_.slist_append(fields_.get(), line.c_str());
  if (fields == nullptr) throw std::bad_alloc();
  if (!fields_) fields_.reset(fields);
}

void HttpTransfer::start(std::string_view fields) {
  const LocalUrl& url = client_.server_.url();
  listener_ = client_.server_.listener();
  add_field(fmt::format("Host: {}:{}", url.host, url.port));
  // libcurl omits a field that is written "Name:", and sends an empty value for "Name;".
  for (std::string_view line : split(fields, '\n')) {
    line = trim_whitespace(line);
    const size_t colon = line.find(':');
    add_field(colon + 1 == line.size() ? std::string(line.substr(0, colon)) + ";" : std::string(line));
  }
  if (body_) {
    add_field("Expect:");
    add_field(fmt::format("Content-Type: {}", json_type));
    set_option(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body_->size()));
    set_option(CURLOPT_POSTFIELDS, body_->data());
  }
  set_option(CURLOPT_HTTPHEADER, fields_.get());
  // A numeric address needs no resolver, and the empty proxy overrides http_proxy in the server's environment.
  set_option(CURLOPT_URL, ("http://" + listener_.address.text()).c_str());
  set_option(CURLOPT_REQUEST_TARGET, url.target.c_str());
  set_option(CURLOPT_PROXY, "");
  set_option(CURLOPT_NOSIGNAL, 1L);
  set_option(CURLOPT_MAXAGE_CONN, max_connection_idle_seconds);
  set_option(CURLOPT_BUFFERSIZE, receive_buffer_bytes);
  set_option(CURLOPT_OPENSOCKETFUNCTION, &open_socket);
  set_option(CURLOPT_PREREQFUNCTION, &verify_connection);
  set_option(CURLOPT_HEADERFUNCTION, &receive_header);
  set_option(CURLOPT_WRITEFUNCTION, &receive_body);
  for (const CURLoption option :
       {CURLOPT_OPENSOCKETDATA, CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_PRIVATE}) {
    set_option(option, this);
  }
  if (curl_.multi_add_handle(client_.multi_.get(), easy_.get()) != CURLM_OK)
    throw Error("curl_multi_add_handle() failed");
}

// libcurl resends a request if a reused connection closes before any response. A tool call is not idempotent, so this
// and verify_connection() fail the second attempt.
curl_socket_t HttpTransfer::open_socket(void* self, curlsocktype, curl_sockaddr* address) {
  HttpTransfer& transfer = *static_cast<HttpTransfer*>(self);
  curl_socket_t fd = CURL_SOCKET_BAD;
  transfer.run_callback([&] {
    if (transfer.is_sent_) throw Error(connection_closed);
    fd = check(socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol), "create a socket");
  });
  return fd;
}

// Runs between connecting and sending. The kernel allows a connection to another process's listener if the policy lists
// it as a peer. This rejects that: the server must hold the listener both before and after the connect.
int HttpTransfer::verify_connection(void* self, char*, char*, int, int) {
  HttpTransfer& transfer = *static_cast<HttpTransfer*>(self);
  const bool is_verified = transfer.run_callback([&] {
    if (std::exchange(transfer.is_sent_, true)) throw Error(connection_closed);
    if (!transfer.listener_.is_held()) throw Error("it no longer listens on its port");
  });
  return is_verified ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

size_t HttpTransfer::receive_header(char* data, size_t, size_t size, void* self) {
  HttpTransfer& transfer = *static_cast<HttpTransfer*>(self);
  return transfer.run_callback([&] { transfer.handle_header_line({data, size}); }) ? size : CURL_WRITEFUNC_ERROR;
}

size_t HttpTransfer::receive_body(char* data, size_t, size_t size, void* self) {
  HttpTransfer& transfer = *static_cast<HttpTransfer*>(self);
  return transfer.run_callback([&] { transfer.handlers_.on_body({data, size}); }) ? size : CURL_WRITEFUNC_ERROR;
}

void HttpTransfer::handle_header_line(std::string_view line) {
  head_bytes_ += line.size();
  if (head_bytes_ > max_head_bytes) throw Error(fmt::format("its headers exceed {} bytes", max_head_bytes));
  if (has_head_ || line.starts_with("HTTP/")) return;  // a trailer, or the status line
  if (const size_t colon = line.find(':'); colon != line.npos)
    return head_.add_field(line.substr(0, colon), trim_whitespace(line.substr(colon + 1)));
  if (!trim_whitespace(line).empty()) return;
  long status = 0;
  curl_.easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
  Head head = std::exchange(head_, {});
  if (status < 200) return;  // an interim response
  has_head_ = true;
  head.status = status;
  head.length = to_number(head.field("content-length"));
  handlers_.on_head(head);
}

void HttpTransfer::finish(CURLcode result) {
  std::string error = std::move(error_);
  if (error.empty()) {
    long os_error = 0;
    switch (result) {
      case CURLE_OK:
        error = has_head_ ? "" : connection_closed;
        break;
      case CURLE_GOT_NOTHING:
      case CURLE_PARTIAL_FILE:
      case CURLE_RECV_ERROR:
      case CURLE_SEND_ERROR:
        error = connection_closed;
        break;
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY:
        error = "it is not valid HTTP";
        break;
      case CURLE_COULDNT_CONNECT:
        curl_.easy_getinfo(easy_.get(), CURLINFO_OS_ERRNO, &os_error);
        error =
            fmt::format("connect({}) failed: {}", listener_.address.text(), std::strerror(static_cast<int>(os_error)));
        break;
      default:
        error = curl_.easy_strerror(result);
    }
  }
  std::exchange(handlers_.on_end, nullptr)(error);
}

}  // namespace papc::http
