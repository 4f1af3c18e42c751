// The URL parser. It accepts only spellings whose host is the same under RFC 3986 and the WHATWG URL standard.
#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

namespace papc {

struct Url {
  std::string scheme;  // in lower case
  bool has_userinfo = false;
  std::string host;  // in lower case: an ASCII name, a dotted quad, or an IPv6 address in brackets
  std::optional<uint16_t> port;
  std::string target;  // the path and query, as written; always starts with '/'

  // `port`, or else the scheme's default if the WHATWG standard defines one.
  std::optional<uint16_t> get_effective_port() const;
  // SCHEME://HOST, and :PORT if the URL has one.
  std::string get_origin() const;
};

// Parses SCHEME://[USERINFO@]HOST[:PORT][PATH][?QUERY][#FRAGMENT]. If `default_scheme` is not empty, `text` may also be
// HOST[:PORT][PATH]. The error completes a sentence that starts "the URL", and never quotes `text`.
std::expected<Url, std::string_view> parse_url(std::string_view text, std::string_view default_scheme = {});

}  // namespace papc
