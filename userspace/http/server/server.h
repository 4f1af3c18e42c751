// Accepts HTTP connections, and reads their requests with size limits and timeouts.
#pragma once

#include <list>
#include <memory>

#include "http/server/response_writer.h"

namespace papc::http {

class Server {
 public:
  using OnBody = std::function<void(std::string body)>;
  // Called before the body is read. It either ends the response or returns the body's handler. Both callbacks may
  // throw HttpError. The head is valid until the body's handler returns.
  using OnHead = std::function<OnBody(const Head&, const std::shared_ptr<ResponseWriter>&)>;

  Server(Loop& loop, Fd listener, OnHead on_head);
  ~Server();

 private:
  class Connection;
  void accept_client();

  Loop& loop_;
  Fd listener_;
  OnHead on_head_;
  std::list<Connection> connections_;
  Event acceptable_;
  Event resume_;
};

}  // namespace papc::http
