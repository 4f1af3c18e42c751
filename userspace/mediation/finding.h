// Where something was found in a message.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "matching/span.h"

namespace papc {

struct Finding {
  Span span;
  unsigned item = 0;     // an index into the policy's items
  bool in_blob = false;  // the span is base64, whose decoded text holds the item

  auto operator<=>(const Finding&) const = default;
};

// The audit's hash of a message's arguments, result or params, computed on the worker thread.
struct PayloadHash {
  size_t payload_size = 0;
  std::string hash;  // empty if it was not computed
};

// The result of scanning the start of a stream.
struct PrefixScan {
  std::vector<Finding> findings;
  size_t settled_size = 0;  // no further bytes can change the findings that start before this offset
};

// What a message was found to hold while it arrived. It stands only for these very bytes, and for this scanner.
struct Scanned {
  std::shared_ptr<const void> scanner;
  std::string_view json;
  std::vector<Finding> findings;
  PayloadHash payload_hash;
};

}  // namespace papc
