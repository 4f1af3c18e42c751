// Request id rewriting, for a relay that merges several senders' requests into one id space.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/compose.h"

namespace papc::mcp {

class RequestIdGenerator {
 public:
  // Ids are the JSON strings "`prefix`1", "`prefix`2" and so on, or JSON numbers if `prefix` is empty.
  // `prefix` must need no escaping.
  explicit RequestIdGenerator(std::string prefix = {}) : prefix_(std::move(prefix)) {}

  std::string generate_id();

 private:
  std::string prefix_;
  uint64_t last_number_ = 0;
};

// Appends an edit that replaces `id`, a part of a message such as its id or progress token, with the JSON `new_id`.
// Appends nothing if `id` is absent or already equal.
void add_id_edit(std::vector<Edit>& edits, std::string_view id, std::string_view new_id);
// Returns the text of `message` with that one edit applied.
std::string replace_id(const Message& message, std::string_view id, std::string_view new_id);

}  // namespace papc::mcp
