// Reads server-sent events, as the HTML standard defines them.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace papc::http {

class EventReader {
 public:
  // Receives the data of each non-empty "message" event.
  using OnMessage = std::function<void(std::string)>;

  // Throws if an event exceeds mcp::max_message_bytes.
  void feed(std::string_view bytes, const OnMessage& on_message);
  // Discards a partial event, for a reconnection to the same stream.
  void restart();

  const std::string& last_id() const { return last_id_; }
  std::chrono::milliseconds retry() const { return retry_; }

 private:
  void handle_line(const OnMessage& on_message);

  std::string line_;
  std::string data_;
  std::string type_;
  std::string id_;
  std::string last_id_;
  std::chrono::milliseconds retry_{1000};
  bool at_start_ = true;
  bool after_return_ = false;
};

}  // namespace papc::http
