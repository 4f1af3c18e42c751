#include "client/client.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/unix_socket.h"

namespace papc::cli {

Client::Client(const std::string& socket)
    : socket_(check(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket")) {
  const sockaddr_un address = unix_address(socket);
  if (connect(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw Error("cannot reach the daemon at " + socket + ": " + std::generic_category().message(errno),
                "Start it with `sudo papc daemon --policy FILE`, or name its socket with --socket");
  }
  ucred daemon{};
  socklen_t size = sizeof daemon;
  check(getsockopt(fd(), SOL_SOCKET, SO_PEERCRED, &daemon, &size), "identify the daemon");
  if (daemon.uid != 0) throw Error(socket + " was not opened by root, so it is not a papc daemon", "Check --socket");
}

void Client::request(const nlohmann::json& request, std::vector<int> fds) {
  const Fd own_namespace = open_file("/proc/self/ns/mnt", O_RDONLY);
  fds.insert(fds.begin(), own_namespace.get());
  const std::string line = request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
  // If the daemon has already turned this caller away, its reason is waiting to be read.
  if (send_with_fds(fd(), std::as_bytes(std::span(line)), fds) < 0 && errno != EPIPE) fail("write to the daemon");
}

std::optional<int> Client::receive(const Printer& print) {
  std::array<char, 65536> chunk;
  const ssize_t size = TEMP_FAILURE_RETRY(read(fd(), chunk.data(), chunk.size()));
  if (size <= 0) throw Error("the daemon has stopped, and its servers with it", "See its log, and start it again");
  input_.append(chunk.data(), size);
  size_t start = 0;
  for (size_t end = 0; (end = input_.find('\n', start)) != std::string::npos; start = end + 1) {
    const auto object = nlohmann::json::parse(std::string_view(input_).substr(start, end - start));
    if (object.contains("error")) throw Error(object.at("error").get<std::string>());
    if (object.contains("exit")) return object.at("exit").get<int>();
    print(object);
  }
  input_.erase(0, start);
  return {};
}

}  // namespace papc::cli
