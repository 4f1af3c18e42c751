#include "base/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace papc {
namespace {

// Whether `text` consists of lower-case ASCII letters, digits and the characters in `punctuation`.
bool is_alphanumeric_or(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(
      text, [&](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || punctuation.contains(c); });
}

std::optional<uint16_t> get_default_port(std::string_view scheme) {
  if (scheme == "http" || scheme == "ws") return 80;
  if (scheme == "https" || scheme == "wss") return 443;
  if (scheme == "ftp") return 21;
  return std::nullopt;
}

bool is_ip_address(int family, std::string_view text) {
  in6_addr address{};
  return inet_pton(family, std::string(text).c_str(), &address) == 1;
}

bool is_unambiguous_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    const std::string_view address = host.substr(1, host.size() - 2);
    return is_alphanumeric_or(address, ":.") && is_ip_address(AF_INET6, address);
  }
  if (host.ends_with('.')) host.remove_suffix(1);
  if (host.empty() || !is_alphanumeric_or(host, "-._")) return false;
  // A WHATWG parser reads a host that ends in a number as an IPv4 address, which may be octal, hexadecimal or short.
  const std::string_view last_label = host.substr(host.rfind('.') + 1);
  const bool ends_in_number = last_label.starts_with("0x") || last_label.find_first_not_of("0123456789") == host.npos;
  return !ends_in_number || is_ip_address(AF_INET, host);
}

}  // namespace

std::optional<uint16_t> Url::get_effective_port() const { return port ? port : get_default_port(scheme); }

std::string Url::get_origin() const { return scheme + "://" + host + (port ? ":" + std::to_string(*port) : ""); }

std::expected<Url, std::string_view> parse_url(std::string_view text, std::string_view default_scheme) {
  const size_t colon = text.find_first_of(":/?#");
  const bool has_scheme = colon != text.npos && text.substr(colon).starts_with("://");
  Url url{.scheme = lower_case(has_scheme ? text.substr(0, colon) : default_scheme)};
  if (url.scheme.empty() || url.scheme.front() < 'a' || !is_alphanumeric_or(url.scheme, "+-."))
    return std::unexpected("does not start with a scheme and ://");
  if (url.scheme == "file") return std::unexpected("names a file, and has no network host");
  if (has_scheme) text.remove_prefix(colon + 3);

  text = text.substr(0, text.find('#'));
  const std::string lower_authority = lower_case(text.substr(0, text.find_first_of("/?")));
  text.remove_prefix(lower_authority.size());
  url.target = std::string(text.starts_with('/') ? "" : "/").append(text);

  std::string_view authority = lower_authority;
  if (const size_t at_sign = authority.find('@'); at_sign != authority.npos) {
    // In particular, a backslash ends the authority for a WHATWG parser, and does not for most others.
    if (!has_scheme || !is_alphanumeric_or(authority.substr(0, at_sign), "-._~!$&'()*+,;=:%"))
      return std::unexpected("has an ambiguous user name or password");
    url.has_userinfo = true;
    authority.remove_prefix(at_sign + 1);
  }
  if (const size_t port_colon = authority.rfind(':'); port_colon != authority.npos && !authority.ends_with(']')) {
    const auto [end, error] = std::from_chars(authority.begin() + port_colon + 1, authority.end(), url.port.emplace());
    if (error != std::errc{} || end != authority.end()) return std::unexpected("has an invalid port");
    authority = authority.substr(0, port_colon);
    // A WHATWG parser reads "http:80" as the host 0.0.0.80.
    if (!has_scheme && get_default_port(authority)) return std::unexpected("has no // after its scheme");
  }
  if (!is_unambiguous_host(authority)) return std::unexpected("has an invalid or ambiguous host");
  url.host = authority;
  return url;
}

}  // namespace papc
