#include "http/server/request_authenticator.h"

#include "base/text.h"
#include "base/url.h"
#include "http/address.h"

namespace papc::http {
namespace {

bool is_authority(std::string_view text) {
  const auto [host, port] = split_authority(text);
  return (Address::of(host) ||
          (!host.empty() && host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") == host.npos)) &&
         port.find_first_not_of("0123456789") == port.npos;
}

}  // namespace

RequestAuthenticator::RequestAuthenticator(Tokens tokens, const std::vector<std::string>& hosts,
                                           const std::vector<std::string>& origins)
    : tokens_(std::move(tokens)) {
  for (const std::string& given : hosts) {
    const std::string host = lower_case(given);
    if (!is_authority(host)) throw Error("\"" + printable(given) + "\" is not a host", "Write it as mcp.example.com");
    hosts_.emplace(split_authority(host).first);
  }
  for (const std::string& given : origins) {
    const auto url = parse_url(given);
    if (!url || url->has_userinfo || url->target != "/")
      throw Error("\"" + printable(given) + "\" is not an origin", "Write it as http://localhost:6274");
    origins_.insert(url->get_origin());
  }
}

const Bearer* RequestAuthenticator::authenticate(const Head& head, ResponseWriter& reply) const {
  // Prevents DNS rebinding, which needs a host name.
  const std::string authority = lower_case(head.field("host"));
  const std::string_view host = split_authority(authority).first;
  if (!is_authority(authority) || (!Address::of(host) && !hosts_.contains(host)))
    throw HttpError(403, "papc does not serve this Host. Use localhost or an address, or start it with --allow-host");

  if (head.fields.contains("origin")) {
    const std::string origin = lower_case(head.field("origin"));
    if (!origins_.contains(origin) && origin != "http://" + authority && origin != "https://" + authority)
      throw HttpError(403, "papc does not serve this Origin. Start it with --allow-origin to let the page in");
    reply.add_field("Access-Control-Allow-Origin", head.field("origin"));
    reply.add_field("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate");
    if (head.method == "OPTIONS") {
      reply.add_field("Access-Control-Allow-Methods", "GET, POST, DELETE");
      reply.add_field("Access-Control-Allow-Headers", head.field("access-control-request-headers"));
      reply.close_connection();
      reply.end(204);
      return nullptr;
    }
  }

  constexpr std::string_view scheme = "bearer ";
  const std::string_view credentials = head.field("authorization");
  const bool has_token = lower_case(credentials.substr(0, scheme.size())) == scheme;
  if (const Bearer* bearer = has_token ? tokens_.find(trim_whitespace(credentials.substr(scheme.size()))) : nullptr)
    return bearer;
  reply.add_field("WWW-Authenticate", has_token ? R"(Bearer error="invalid_token")" : "Bearer");
  throw HttpError(401, "papc needs one of its tokens. Send the header `Authorization: Bearer TOKEN`");
}

}  // namespace papc::http
