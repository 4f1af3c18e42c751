#include "mcp/request_id.h"

namespace papc::mcp {

std::string RequestIdGenerator::generate_id() {
  const std::string number = std::to_string(++last_number_);
  return prefix_.empty() ? number : '"' + prefix_ + number + '"';
}

void add_id_edit(std::vector<Edit>& edits, std::string_view id, std::string_view new_id) {
  if (!id.empty() && id != new_id) edits.push_back({id, std::string(new_id)});
}

std::string replace_id(const Message& message, std::string_view id, std::string_view new_id) {
  std::vector<Edit> edits;
  add_id_edit(edits, id, new_id);
  return mcp::apply(message.text, std::move(edits));
}

}  // namespace papc::mcp
