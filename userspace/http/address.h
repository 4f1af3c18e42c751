// Socket addresses, and the URL of a local server.
#pragma once

#include <netinet/in.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace papc::http {

// An IP address and a TCP port.
class Address {
 public:
  // `host` is `localhost`, an IPv4 address, or an IPv6 address in brackets.
  static std::optional<Address> of(std::string_view host, uint16_t port = 0);
  // Parses HOST:PORT, or throws.
  static Address parse(std::string_view text);
  // The address that `socket` is bound to.
  static Address of_socket(int socket);

  uint16_t port() const { return ntohs(address_.v4.sin_port); }
  bool is_loopback() const;
  std::string text() const;

  // Returns a non-blocking socket, or an empty Fd with errno set.
  Fd bind() const;

 private:
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } address_{};
};

// Splits HOST or HOST:PORT. The port is empty if absent.
std::pair<std::string_view, std::string_view> split_authority(std::string_view authority);

// The placeholder, in a URL or a command, for a port that papc allocates.
inline constexpr std::string_view any_port = "{port}";

// The URL of a server on this host.
struct LocalUrl {
  std::string host;
  uint16_t port = 0;  // 0 if papc allocates it
  std::string target;

  // Throws unless `text` is an http URL with a loopback host and a port.
  static LocalUrl parse(std::string_view text);
};

}  // namespace papc::http
