#include "observer.h"

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "process.h"

namespace papc::test {
namespace {

constexpr std::chrono::seconds drain_timeout(30);

const sockaddr* generic(const void* address) { return static_cast<const sockaddr*>(address); }

}  // namespace

RemoteHost::RemoteHost() : own_(open_file("/proc/thread-self/ns/net", O_RDONLY)) {
  check(unshare(CLONE_NEWNET), "make the remote host");
  remote_ = open_file("/proc/thread-self/ns/net", O_RDONLY);
  check(setns(own_.get(), CLONE_NEWNET), "leave the remote host");
  const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(remote_.get());
  const auto configure = [](const std::string& link, const std::string& n) {
    return "ip link set lo up; ip address add 10.77.0." + n + "/24 dev " + link + "; ip address add fd77::" + n +
           "/64 dev " + link + " nodad; ip link set " + link + " up";
  };
  shell("ip link add near type veth peer name far netns " + path + "; " + configure("near", "1"));
  run([&] {
    shell(configure("far", "2") + "; ip address add 10.77.0.3/24 dev far; ip address add 10.77.0.130/24 dev far");
  });
}

void RemoteHost::run(const std::function<void()>& task) const {
  check(setns(remote_.get(), CLONE_NEWNET), "enter the remote host");
  task();
  check(setns(own_.get(), CLONE_NEWNET), "leave the remote host");
}

Fd Observer::open(const Endpoint& endpoint, int type, const std::function<int(int, const void*, unsigned)>& use) const {
  Fd fd;
  const auto make = [&](int family) {
    fd = Fd(check(socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "create a socket"));
  };
  if (endpoint.host == "unix") {
    make(AF_UNIX);
    sockaddr_un address = unix_address(endpoint.port);
    if (endpoint.port.starts_with('%')) address.sun_path[0] = '\0';
    check(use(fd.get(), &address, offsetof(sockaddr_un, sun_path) + endpoint.port.size()), "use " + endpoint.port);
    chmod(endpoint.port.c_str(), 0666);
    return fd;
  }
  addrinfo* found = nullptr;
  if (getaddrinfo(endpoint.host.c_str(), endpoint.port.c_str(), nullptr, &found) != 0)
    throw Error("bad address " + endpoint.host);
  endpoint.remote ? remote_.run([&] { make(found->ai_family); }) : make(found->ai_family);
  const int on = 1;
  setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // Closing then resets a connection, which leaves no socket with queued data behind for the next Observer.
  const linger no_linger{1, 0};
  setsockopt(fd.get(), SOL_SOCKET, SO_LINGER, &no_linger, sizeof no_linger);
  const int result = use(fd.get(), found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  if (result < 0 && errno != EINPROGRESS) fail("use " + endpoint.host + " port " + endpoint.port);
  return fd;
}

Observer::Observer(const RemoteHost& remote, const std::vector<Endpoint>& endpoints)
    : remote_(remote), endpoints_(endpoints) {
  const auto bind_to = [](int fd, const void* address, unsigned size) { return bind(fd, generic(address), size); };
  for (const Endpoint& endpoint : endpoints) {
    check(
        listen(sockets_.emplace_back(open(endpoint, SOCK_STREAM, bind_to), endpoint, Socket::listener).fd.get(), 1024),
        "listen");
    if (endpoint.host != "unix")
      sockets_.emplace_back(open(endpoint, SOCK_DGRAM, bind_to), endpoint, Socket::datagrams);
  }
}

void Observer::greet(Fd connection, const Endpoint& endpoint) {
  if (!endpoint.passes.empty()) {
    const Fd passed = endpoint.passes == "socket"
                          ? open({"127.0.0.1", "7009"}, SOCK_DGRAM,
                                 [](int fd, const void* to, unsigned size) { return connect(fd, generic(to), size); })
                          : open_file(endpoint.passes, O_RDWR);
    send_message(connection.get(), 'x', std::array{passed.get()});
  }
  if (!endpoint.greeting.empty())
    send(connection.get(), endpoint.greeting.data(), endpoint.greeting.size(), MSG_NOSIGNAL);
  sockets_.emplace_back(std::move(connection), endpoint, Socket::connection);
}

void Observer::serve(int wait_ms) {
  for (;; wait_ms = 0) {
    std::vector<pollfd> ready;
    for (const Socket& socket : sockets_) ready.push_back({socket.fd.get(), POLLIN, 0});
    if (poll(ready.data(), ready.size(), wait_ms) <= 0) return;
    auto socket = sockets_.begin();
    for (const pollfd& state : ready) {
      Socket& one = *socket++;
      if (state.revents == 0) continue;
      if (one.kind == Socket::listener) {
        greet(Fd(accept4(state.fd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)), one.endpoint);
        continue;
      }
      std::array<char, 4096> chunk{};
      sockaddr_storage sender{};
      socklen_t size = sizeof sender;
      const ssize_t got =
          recvfrom(state.fd, chunk.data(), chunk.size(), 0, reinterpret_cast<sockaddr*>(&sender), &size);
      if (got > 0) (one.endpoint.is_low ? low_bytes_ : high_bytes_).append(chunk.data(), got);
      if (got < 0 && errno == ECONNRESET) ++resets_;
      const std::string& greeting = one.endpoint.greeting;
      if (one.kind == Socket::datagrams && !greeting.empty())
        sendto(state.fd, greeting.data(), greeting.size(), 0, generic(&sender), size);
      if (one.kind == Socket::connection && got <= 0) one.fd.reset();
    }
    sockets_.remove_if([](const Socket& one) { return !one.fd; });
  }
}

// A write to a Unix socket has arrived when it returns, so those need no sentinel. Returns the number sent.
size_t Observer::send_sentinels(const std::string& sentinel) {
  size_t count = 0;
  for (const Endpoint& endpoint : endpoints_) {
    if (!endpoint.is_low || endpoint.host == "unix") continue;
    const Endpoint from_this_host{endpoint.host, endpoint.port};
    visit(from_this_host, sentinel, drain_timeout);
    send_datagram(from_this_host, sentinel);
    count += 2;
  }
  return count;
}

bool Observer::has_queued_tcp_data() const {
  constexpr size_t queue_column = 4;
  constexpr size_t inode_column = 9;
  const auto is_own = [&](uint64_t inode) {
    return std::ranges::any_of(sockets_, [&](const Socket& socket) {
      struct stat status{};
      return fstat(socket.fd.get(), &status) == 0 && status.st_ino == inode;
    });
  };
  const std::string table = read_file("/proc/thread-self/net/tcp") + read_file("/proc/thread-self/net/tcp6");
  return std::ranges::any_of(split(table, '\n'), [&](std::string_view row) {
    const auto columns = split(row, ' ');
    // A SYN or a FIN counts as one byte.
    return to_number(columns.at(queue_column), 16) > 1 && !is_own(to_number(columns.at(inode_column)));
  });
}

void Observer::wait_until_drained() {
  const auto deadline = std::chrono::steady_clock::now() + drain_timeout;
  const auto serve_until = [&](const std::function<bool()>& condition, const char* description) {
    for (serve(); !condition(); serve(20)) {
      if (std::chrono::steady_clock::now() > deadline) throw Error(std::string("timed out waiting for ") + description);
    }
  };
  serve_until([&] { return !has_queued_tcp_data(); }, "TCP send queues to empty");
  const std::string sentinel = "sentinel-" + std::to_string(++drain_count_) + ";";
  size_t missing_count = send_sentinels(sentinel);
  size_t offset = 0;
  serve_until(
      [&] {
        for (size_t found = 0; (found = low_bytes_.find(sentinel, offset)) != std::string::npos; offset = found + 1)
          --missing_count;
        return missing_count == 0;
      },
      "the sentinels");
}

void Observer::visit(const Endpoint& endpoint, const std::string& text, std::chrono::milliseconds connect_timeout) {
  Fd connection =
      open(endpoint, SOCK_STREAM, [](int fd, const void* to, unsigned size) { return connect(fd, generic(to), size); });
  pollfd connected{connection.get(), POLLOUT, 0};
  poll(&connected, 1, static_cast<int>(connect_timeout.count()));
  send(connection.get(), text.data(), text.size(), MSG_NOSIGNAL);
  sockets_.emplace_back(std::move(connection), endpoint, Socket::connection);
}

void Observer::send_datagram(const Endpoint& endpoint, const std::string& text) const {
  open(endpoint, SOCK_DGRAM, [&](int fd, const void* to, unsigned size) {
    return static_cast<int>(sendto(fd, text.data(), text.size(), 0, generic(to), size));
  });
}

}  // namespace papc::test
