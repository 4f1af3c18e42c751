// Reads the audit's database through a connection of its own, so that it never holds up the writer.
#pragma once

#include <functional>

#include "audit/chain.h"
#include "audit/filter.h"

namespace papc {

// A record as a viewer may see it.
struct AuditEntry {
  Record record;
  std::vector<std::string> tools;  // what each of `record.calls` named: a tool, or else its method
};

struct AuditPage {
  std::vector<AuditEntry> entries;
  int64_t cursor = 0;  // every record up to this one has been considered
};

class AuditReader {
 public:
  explicit AuditReader(const std::string& directory);

  Database& database() { return database_; }
  Chain& chain() { return chain_; }
  Extent extent() { return read_extent(database_); }

  std::optional<Record> record(int64_t id);
  std::optional<Record> last_write(std::string_view object);
  AuditEntry entry(Record record, const Viewer& viewer);

  // The first matches after one id and up to another. A page is a short spell of work, and may be empty.
  AuditPage page(const AuditFilter& filter, const Viewer& viewer, int64_t after, int64_t last);
  // The latest record below `before` that `wanted` accepts, among those that `search` can find.
  std::optional<Record> find_before(int64_t before, const Search& search,
                                    const std::function<bool(const Record&)>& wanted);

 private:
  Database database_;
  Chain chain_;
  Statement by_id_;
};

}  // namespace papc
