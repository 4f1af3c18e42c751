#include "audit/viewer.h"

#include <algorithm>

#include "base/text.h"

namespace papc {

bool Viewer::is_cleared_for(const Record& record) const {
  const auto covers = [&](std::string_view label) {
    return std::ranges::all_of(split(label, ','), [&](auto owner) { return std::ranges::contains(clearance, owner); });
  };
  return !uid || (covers(record.label) && covers(record.object_label) && covers(record.source_label));
}

Record Viewer::shown(Record record) const {
  if (is_cleared_for(record)) return record;
  const auto withhold = [](std::string& text) {
    if (!text.empty()) text = "(withheld)";
  };
  for (std::string* text :
       {&record.object, &record.source, &record.process, &record.recipient, &record.target, &record.hash})
    withhold(*text);
  if (record.kind == RecordKind::call || record.kind == RecordKind::result || record.kind == RecordKind::exit)
    withhold(record.operation);
  // A read's parent is a write to the same object, which may be there for all to see.
  if (record.kind == RecordKind::flow) record.parents.clear();
  return record;
}

}  // namespace papc
