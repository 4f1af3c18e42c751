// HTTP requests to the local server: libcurl's multi interface, driven by the event loop.
#pragma once

#include <map>
#include <memory>

#include "http/client/libcurl.h"
#include "http/client/local_server.h"
#include "http/head.h"

namespace papc::http {

// Owns the connection pool. It must outlive its transfers.
class HttpClient {
 public:
  HttpClient(Loop& loop, LocalServer& server);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

 private:
  friend class HttpTransfer;
  struct SocketEvents {
    SocketEvents(HttpClient& client, int fd);
    Event readable;
    Event writable;
  };

  static int update_socket(CURL*, curl_socket_t fd, int conditions, void* self, void*);
  static int update_timer(CURLM*, long timeout_ms, void* self);
  void run_transfers(curl_socket_t fd, int conditions);

  const Libcurl& curl_ = Libcurl::get();
  Loop& loop_;
  LocalServer& server_;
  Event timer_;
  std::map<int, SocketEvents> sockets_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_;
};

// One request and its response. The request is sent at most once. Destroying an unfinished transfer closes its
// connection.
class HttpTransfer {
 public:
  struct Request {
    std::string fields;                       // lines from format_field()
    std::shared_ptr<const std::string> body;  // JSON for a POST, or null for a GET
  };
  // None runs before the constructor returns. `on_head` and `on_body` run inside libcurl, so they must not create or
  // destroy a transfer; an exception from either fails the transfer.
  struct Handlers {
    std::function<void(const Head&)> on_head;
    std::function<void(std::string_view)> on_body;
    std::function<void(const std::string& error)> on_end;  // `error` is empty on success; may destroy the transfer
  };

  HttpTransfer(HttpClient& client, Request request, Handlers handlers);
  HttpTransfer(const HttpTransfer&) = delete;
  HttpTransfer& operator=(const HttpTransfer&) = delete;
  ~HttpTransfer();

 private:
  friend class HttpClient;

  static curl_socket_t open_socket(void* self, curlsocktype, curl_sockaddr* address);
  static int verify_connection(void* self, char*, char*, int, int);
  static size_t receive_header(char* data, size_t, size_t size, void* self);
  static size_t receive_body(char* data, size_t, size_t size, void* self);

  void start(std::string_view fields);
  void add_field(const std::string& line);
  void set_option(CURLoption option, auto value);
  // Runs `callback`. If it throws, stores the error and returns false, since an exception must not unwind libcurl.
  bool run_callback(const auto& callback);
  void handle_header_line(std::string_view line);
  void finish(CURLcode result);

  HttpClient& client_;
  const Libcurl& curl_;
  std::shared_ptr<const std::string> body_;
  Handlers handlers_;
  Listener listener_;
  Head head_;
  size_t head_bytes_ = 0;
  bool is_sent_ = false;
  bool has_head_ = false;
  std::string error_;
  std::optional<Event> start_failed_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> fields_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_;
};

}  // namespace papc::http
