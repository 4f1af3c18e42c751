#include "http/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"

namespace papc::http {
namespace {

std::optional<uint16_t> parse_port(std::string_view text) {
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  return error == std::errc{} && end == text.end() ? std::optional(port) : std::nullopt;
}

}  // namespace

std::pair<std::string_view, std::string_view> split_authority(std::string_view authority) {
  const size_t colon = authority.rfind(':');
  if (colon == std::string_view::npos || authority.ends_with(']')) return {authority, {}};
  return {authority.substr(0, colon), authority.substr(colon + 1)};
}

std::optional<Address> Address::of(std::string_view host, uint16_t port) {
  Address made;
  auto& address = made.address_;
  const bool is_v6 = host.starts_with('[') && host.ends_with(']');
  const std::string digits(is_v6                             ? host.substr(1, host.size() - 2)
                           : lower_case(host) == "localhost" ? "127.0.0.1"
                                                             : host);
  address.v4.sin_family = is_v6 ? AF_INET6 : AF_INET;
  address.v4.sin_port = htons(port);
  void* bytes = is_v6 ? static_cast<void*>(&address.v6.sin6_addr) : &address.v4.sin_addr;
  return inet_pton(address.v4.sin_family, digits.c_str(), bytes) == 1 ? std::optional(made) : std::nullopt;
}

Address Address::parse(std::string_view text) {
  const auto [host, digits] = split_authority(text);
  const auto port = parse_port(digits);
  if (const auto address = port ? of(host, *port) : std::nullopt) return *address;
  throw Error("\"" + printable(text) + "\" is not an IP address and a port",
              "Write it as 127.0.0.1:8080 or [::1]:8080. Port 0 takes a free one");
}

Address Address::of_socket(int socket) {
  Address bound;
  socklen_t size = sizeof bound.address_;
  check(getsockname(socket, &bound.address_.any, &size), "read a socket's address");
  return bound;
}

bool Address::is_loopback() const {
  if (address_.v4.sin_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&address_.v6.sin6_addr);
  return ntohl(address_.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> digits{};
  if (address_.v4.sin_family == AF_INET6)
    return fmt::format("[{}]:{}", inet_ntop(AF_INET6, &address_.v6.sin6_addr, digits.data(), digits.size()), port());
  return fmt::format("{}:{}", inet_ntop(AF_INET, &address_.v4.sin_addr, digits.data(), digits.size()), port());
}

// Accepted connections inherit the socket options.
Fd Address::bind() const {
  Fd socket(::socket(address_.v4.sin_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) return socket;
  constexpr int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (::bind(socket.get(), &address_.any, sizeof address_) != 0) socket.reset();
  return socket;
}

LocalUrl LocalUrl::parse(std::string_view text) {
  const auto make_error = [&](std::string_view cause) {
    return Error(fmt::format("the URL {} {}", printable(text), cause),
                 "Write it as http://localhost:{port}/mcp, with the command's own port if it cannot be given one");
  };
  constexpr std::string_view prefix = "http://";
  if (!lower_case(text).starts_with(prefix)) throw make_error("does not start with http://");
  if (std::ranges::any_of(text, [](char c) { return c <= ' ' || c > '~'; }))
    throw make_error("has a character that needs percent-encoding");
  std::string substituted(text);
  if (const size_t index = text.find(any_port);
      index < text.find_first_of("/?#", prefix.size()) && text[index - 1] == ':')
    substituted.replace(index, any_port.size(), "0");
  const auto url = parse_url(substituted);
  if (!url) throw make_error(url.error());
  const auto address = Address::of(url->host);
  if (!address || !address->is_loopback())
    throw make_error("is not on loopback, and papc confines only what it starts");
  if (url->has_userinfo) throw make_error("has a user name");
  if (!url->port) throw make_error("has no port");
  return {url->host, *url->port, url->target};
}

}  // namespace papc::http
