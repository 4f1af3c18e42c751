// Which records a reader wants. Every field that is set must match.
#pragma once

#include "audit/summary.h"
#include "audit/viewer.h"

namespace papc {

// What the index can tell of a search.
struct Search {
  std::vector<Term> terms;
  int64_t since = std::numeric_limits<int64_t>::min();
  int64_t until = std::numeric_limits<int64_t>::max();
};

struct AuditFilter {
  int64_t since = std::numeric_limits<int64_t>::min();
  int64_t until = std::numeric_limits<int64_t>::max();  // not included
  std::optional<uint32_t> uid;
  std::optional<RecordKind> kind;
  std::optional<bool> refused;
  bool objected_to = false;
  std::string owner;    // in either label
  std::string reached;  // an owner whose data it spreads
  std::string principal;
  std::string conversation;
  std::string server;
  std::string path;  // absolute and normal: this, or anything below it
  std::string peer;  // an address, with or without its port, or a Unix socket

  // Text that is withheld from `viewer` matches nothing, or else a filter could spell it out.
  bool matches(const Record& record, const Viewer& viewer) const;
  Search search(const Viewer& viewer) const;
};

}  // namespace papc
