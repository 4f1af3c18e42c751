// Made-up records of one conversation.
#pragma once

#include "report/entry.h"

namespace papc::report {

inline Entry sample(int64_t id, const std::string& kind, const std::string& operation, const std::string& object) {
  return {.id = id,
          .time = "2026-03-04T05:06:07.089123Z",
          .kind = kind,
          .uid = 1000,
          .conversation = "chat",
          .principal = "analyst",
          .server = "files",
          .compartment = 7,
          .operation = operation,
          .object = object};
}

inline Entry flow(int64_t id, const std::string& verb, const std::string& object, const Names& object_label = {}) {
  Entry entry = sample(id, "flow", verb, object);
  entry.object_label = object_label;
  entry.pid = 42;
  entry.process = "node";
  return entry;
}

inline Entry call(int64_t id, const std::string& tool) { return sample(id, "call", "tools/call", tool); }

inline Entry written_down(Entry entry) {
  entry.verdict = "refused";
  entry.reason = "write-down";
  entry.label = {"finance"};
  return entry;
}

}  // namespace papc::report
