#include "policy/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "policy/path.h"
#include "policy/wording.h"

namespace papc::policy {
namespace {

constexpr unsigned ipv4_prefix = 96;
constexpr unsigned single = 128;
constexpr IpAddress any_ipv6 = {};
constexpr IpAddress any_ipv4 = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr IpAddress loopback_ipv4 = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127};
constexpr IpAddress loopback_ipv6 = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};

[[noreturn]] void refuse(const Peer& peer, const std::string& cause, const std::string& remedy) {
  throw Error("the address " + quote(peer.address) + " " + cause, remedy);
}

std::optional<unsigned> decimal(std::string_view text, unsigned most) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number > most) return std::nullopt;
  return number;
}

IpAddress masked(IpAddress ip, unsigned prefix) {
  for (unsigned bit = prefix; bit < single; ++bit) ip.at(bit / 8) &= ~(0x80U >> (bit % 8));
  return ip;
}

// Sets the peer's port, and returns what comes before it.
std::string_view take_port(Peer& peer) {
  std::string_view host = peer.address;
  std::string_view rest;
  if (host.starts_with('[')) {
    const size_t close = host.find(']');
    rest = close == std::string_view::npos ? host : host.substr(close + 1);
    host = host.substr(1, close - 1);
    if (!host.contains(':') || (!rest.empty() && !rest.starts_with(':'))) {
      refuse(peer, "has misplaced brackets", "They go round an IPv6 address, as in [fd00::1]:443");
    }
  } else if (std::ranges::count(host, ':') == 1) {
    rest = host.substr(host.find(':'));
    host.remove_suffix(rest.size());
  }
  if (!rest.empty() && rest != ":*") {
    peer.port = decimal(rest.substr(1), UINT16_MAX).value_or(0);
    if (peer.port == 0) refuse(peer, "has a bad port", "Use 1 to 65535, or * for any port");
  }
  return host;
}

void read_network(Peer& peer, std::string_view host) {
  const size_t slash = host.find('/');
  const std::string ip(host.substr(0, slash));
  const bool is_ipv4 = !ip.contains(':');
  const int family = is_ipv4 ? AF_INET : AF_INET6;
  const unsigned implied = is_ipv4 ? ipv4_prefix : 0;
  peer.ip = any_ipv4;
  if (inet_pton(family, ip.c_str(), &peer.ip.at(implied / 8)) != 1) {
    refuse(peer, "is not a valid IP address or range", "Write it like 10.0.0.1, 10.0.0.0/8:443 or [fd00::1]:443");
  }
  if (slash != std::string_view::npos) {
    const auto length = decimal(host.substr(slash + 1), single - implied);
    if (!length) {
      refuse(peer, "has a bad prefix length",
             is_ipv4 ? "Use 0 to 32" : "Use 0 to 128, with brackets before a port, as in [fd00::/8]:443");
    }
    peer.prefix = implied + *length;
  }
  if (const IpAddress first = masked(peer.ip, peer.prefix); first != peer.ip) {
    std::array<char, INET6_ADDRSTRLEN> shown{};
    inet_ntop(family, &first.at(implied / 8), shown.data(), shown.size());
    refuse(peer, "has host bits set",
           "Write " + std::string(shown.data()).append(host.substr(slash)) + " for the range, or drop the prefix");
  }
  if (peer.ip == loopback_ipv6 || masked(peer.ip, ipv4_prefix + 8) == loopback_ipv4) peer.zone = Zone::private_;
}

// A resolver reads "127.1" or "0x7f000001" as an address, so neither may pass for a name.
bool is_numeric(std::string_view host) {
  const auto last = host.substr(host.rfind('.') + 1);
  return host.find_first_of(":/") != std::string_view::npos || last.starts_with("0x") ||
         (!last.empty() && last.find_first_not_of("0123456789") == std::string_view::npos);
}

bool is_host_name(std::string_view name) {
  if (name.size() > 253 || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string_view::npos)
    return false;
  while (true) {
    const auto part = name.substr(0, name.find('.'));
    if (part.empty() || part.size() > 63 || part.starts_with('-') || part.ends_with('-')) return false;
    if (part.size() == name.size()) return true;
    name.remove_prefix(part.size() + 1);
  }
}

void read_host_name(Peer& peer, std::string_view name) {
  if (!is_host_name(name)) {
    refuse(peer, "is not a valid host name", "Use ASCII letters, digits, '-' and '.', or the name's xn-- form");
  }
  peer.kind = Peer::Kind::host_name;
  peer.name = name;
  if (name == "localhost" || name.ends_with(".localhost")) peer.zone = Zone::private_;
}

void read_socket(Peer& peer, std::string_view path, std::string_view directory) {
  if (path.starts_with('@')) refuse(peer, "is an abstract socket", "Use a socket that has a path");
  peer.kind = Peer::Kind::unix_socket;
  peer.name = parse_path(path, directory);
  peer.zone = Zone::private_;
}

void read_host(Peer& peer) {
  std::string host = lower_case(take_port(peer));
  if (host.empty()) refuse(peer, "has no host", "Put a name, an IP address or a range before the port");
  if (host.contains('*') && !host.contains(':')) {
    refuse(peer, "is a wildcard", "List each name, or use a range such as 10.0.0.0/8");
  }
  if (host.ends_with('.')) host.pop_back();
  if (is_numeric(host)) {
    read_network(peer, host);
  } else {
    read_host_name(peer, host);
  }
}

}  // namespace

Peer parse_address(std::string_view written, std::string_view directory) {
  constexpr std::string_view scheme = "unix:";
  Peer peer;
  peer.address = written;
  if (written.contains('\0')) refuse(peer, "holds a NUL character", "Remove it");
  if (written.starts_with('/')) {
    read_socket(peer, written, directory);
  } else if (lower_case(written.substr(0, scheme.size())) == scheme) {
    read_socket(peer, written.substr(scheme.size()), directory);
  } else if (written.contains("://") || written.contains('@')) {
    // Not quoted, since a URL may hold a password.
    throw Error("the address is a URL", "Give only its host and port, as in host.example:443");
  } else if (written.starts_with('~') || written.starts_with("./") || written.starts_with("../")) {
    refuse(peer, "looks like a path", "Put unix: before a socket's path");
  } else {
    read_host(peer);
  }
  return peer;
}

Peer parse_url_address(std::string_view url) {
  const auto parsed = parse_url(url, "https");
  if (!parsed) throw Error("the URL " + std::string(parsed.error()), "Write it as https://host.example/path");
  const auto port = parsed->get_effective_port();
  Peer peer;
  peer.address = parsed->host + (port ? ":" + std::to_string(*port) : "");
  read_host(peer);
  return peer;
}

void check_listen(const Peer& peer) {
  const bool is_single = peer.kind == Peer::Kind::network && peer.prefix == single;
  if (peer.listen && (!is_single || peer.port == 0)) {
    refuse(peer, "cannot be listened on", "Give one IP address and a port, as in 127.0.0.1:8080");
  }
  if (!peer.listen && is_single && (peer.ip == any_ipv4 || peer.ip == any_ipv6)) {
    refuse(peer, "is unspecified, and names no peer", R"(Use 0.0.0.0/0 or ::/0 for every address, or set "listen")");
  }
}

}  // namespace papc::policy
