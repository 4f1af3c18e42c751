// JSON with comments and trailing commas, as a tree that remembers where each part was written.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "policy/faults.h"

namespace papc::policy {

struct Member;

struct Node {
  using List = std::vector<Node>;
  using Object = std::vector<Member>;  // in the file's order, repeated keys included

  size_t offset = 0;
  std::variant<std::nullptr_t, bool, double, std::string, List, Object> content;
};

struct Member {
  size_t offset = 0;
  std::string key;
  Node value;
};

// Throws the first fault in the encoding or the syntax, since what follows one cannot be read reliably.
Node parse_document(std::string_view text, Faults& faults);

}  // namespace papc::policy
