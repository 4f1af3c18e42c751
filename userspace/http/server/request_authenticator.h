// Checks a request's Host, Origin and bearer token.
#pragma once

#include <set>

#include "http/server/response_writer.h"
#include "http/server/tokens.h"

namespace papc::http {

class RequestAuthenticator {
 public:
  // Throws if an element of `hosts` or `origins` is malformed.
  RequestAuthenticator(Tokens tokens, const std::vector<std::string>& hosts, const std::vector<std::string>& origins);

  // Throws HttpError. For a CORS preflight, which has no token, it ends `reply` and returns null.
  const Bearer* authenticate(const Head& head, ResponseWriter& reply) const;

 private:
  Tokens tokens_;
  std::set<std::string, std::less<>> hosts_;
  std::set<std::string, std::less<>> origins_;
};

}  // namespace papc::http
