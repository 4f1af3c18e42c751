// A connection to the daemon's control socket.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/fd.h"

namespace papc::cli {

class Client {
 public:
  using Printer = std::function<void(const nlohmann::json&)>;

  explicit Client(const std::string& socket);

  int fd() const { return socket_.get(); }
  void request(const nlohmann::json& request, std::vector<int> fds = {});
  // Reads once. Returns the exit status when the daemon has given one, and throws its error.
  std::optional<int> receive(const Printer& print);

 private:
  Fd socket_;
  std::string input_;
};

}  // namespace papc::cli
