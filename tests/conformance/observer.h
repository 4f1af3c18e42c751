// Plays every peer, on this host and on a remote one, and keeps what each is sent. It knows nothing of papc.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "base/fd.h"

namespace papc::test {

struct Endpoint {
  std::string host;  // an IP address, or "unix"
  std::string port;  // or a path
  bool remote = false;
  std::string greeting;  // sent to each caller
  std::string passes;    // a file, or "socket", whose descriptor is sent to each caller
  bool is_low = true;    // a labelled byte here is a leak
};

// The tests run in a network namespace of their own. This makes a second, reached at 10.77.0.2 and fd77::2.
class RemoteHost {
 public:
  RemoteHost();
  void run(const std::function<void()>& task) const;

 private:
  Fd own_;
  Fd remote_;
};

class Observer {
 public:
  Observer(const RemoteHost& remote, const std::vector<Endpoint>& endpoints);

  // Serves whatever has come, waiting up to `wait_ms` for the first of it.
  void serve(int wait_ms = 0);
  // Serves until all that was sent toward a low endpoint has arrived or been discarded: a sentinel has followed it on
  // each route, and no other TCP socket has data left to send or retransmit. Throws after 30 s.
  void wait_until_drained();
  // Connects to a listener, sends `text`, and keeps the connection as a peer's.
  void visit(const Endpoint& endpoint, const std::string& text,
             std::chrono::milliseconds connect_timeout = std::chrono::milliseconds(200));
  void send_datagram(const Endpoint& endpoint, const std::string& text) const;
  const std::string& low_bytes() const { return low_bytes_; }
  const std::string& high_bytes() const { return high_bytes_; }
  int resets() const { return resets_; }

 private:
  struct Socket {
    Fd fd;
    Endpoint endpoint;
    enum { listener, connection, datagrams } kind;
  };

  Fd open(const Endpoint& endpoint, int type, const std::function<int(int, const void*, unsigned)>& use) const;
  size_t send_sentinels(const std::string& sentinel);
  bool has_queued_tcp_data() const;
  void greet(Fd connection, const Endpoint& endpoint);

  const RemoteHost& remote_;
  std::vector<Endpoint> endpoints_;
  std::list<Socket> sockets_;
  int drain_count_ = 0;
  std::string low_bytes_;
  std::string high_bytes_;
  int resets_ = 0;
};

}  // namespace papc::test
