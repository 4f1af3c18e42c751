#include "audit/meaning.h"

#include <algorithm>

namespace papc {
namespace {

bool is_flow(const Record& record, std::initializer_list<std::string_view> verbs) {
  return record.kind == RecordKind::flow && std::ranges::contains(verbs, std::string_view(record.operation));
}

}  // namespace

bool has_owner(std::string_view label, std::string_view owner) {
  while (!label.empty()) {
    const std::string_view first = label.substr(0, label.find(','));
    if (first == owner) return true;
    label.remove_prefix(std::min(first.size() + 1, label.size()));
  }
  return false;
}

bool is_read(const Record& record) {
  return !record.refused && is_flow(record, {"read", "list", "readlink", "receive"});
}

bool is_write(const Record& record) {
  return !record.refused && is_flow(record, {"write", "change", "create", "mkdir", "rename", "link", "send"});
}

bool is_network(const Record& record) { return is_flow(record, {"connect", "listen", "send", "receive"}); }

bool names_object(const Record& record) { return record.kind == RecordKind::flow || record.kind == RecordKind::raise; }

bool is_server_raise(const Record& record) { return record.kind == RecordKind::raise && record.operation == "server"; }

bool is_conversation_raise(const Record& record) {
  return record.kind == RecordKind::raise && record.operation == "conversation";
}

bool spreads_data(const Record& record) {
  if (record.refused) return false;
  switch (record.kind) {
    case RecordKind::launch:
    case RecordKind::raise:
    case RecordKind::release:
      return true;
    case RecordKind::review:
      return record.operation != "drop";
    case RecordKind::call:
      return !record.recipient.empty();
    default:
      return is_write(record) || is_flow(record, {"connect", "listen"});
  }
}

// Opening a place for writing raises the writer, so its object's owners count as well as its own.
bool spreads_data_of(const Record& record, std::string_view owner) {
  return spreads_data(record) && (has_owner(record.object_label, owner) ||
                                  (record.kind != RecordKind::raise && has_owner(record.label, owner)));
}

}  // namespace papc
