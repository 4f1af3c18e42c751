// Follows a label back, from record to record, to the read that brought it in.
#pragma once

#include "audit/reader.h"

namespace papc {

struct Cause {
  AuditEntry entry;
  std::vector<int64_t> causes;  // the records from which it had its labels
  std::string stops;            // why one of those is not shown: other-user, withheld or retired
};

// Each returns a chain, oldest first, and throws if `viewer` can see nothing to start from.
std::vector<Cause> why_record(AuditReader& reader, const Viewer& viewer, int64_t id);
// From the latest record that `filter` matches. For a path, that is its last write if it has one.
std::vector<Cause> why_latest(AuditReader& reader, const Viewer& viewer, const AuditFilter& filter);
// From the raises that make up the present label of the conversation that `filter` names.
std::vector<Cause> why_label(AuditReader& reader, const Viewer& viewer, const AuditFilter& filter);

}  // namespace papc
