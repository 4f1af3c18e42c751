// Reads what is still readable in a damaged store, and changes none of its files.
#pragma once

#include <functional>

#include "audit/inspection.h"
#include "audit/journal.h"
#include "audit/tables.h"

namespace papc {

using Row = std::vector<std::string>;

// Visits the rows of `table` up to the first that is unreadable. Visits none if the file is absent or foreign.
void salvage_rows(const std::string& directory, const StoreStatus& status, StoreFile file, const std::string& table,
                  const std::function<void(const Row&)>& visit);

class AuditSalvage {
 public:
  using Visitor = std::function<void(const Record&)>;

  // The journal is copied to `staging`, since opening one can extend it.
  AuditSalvage(std::string directory, const std::string& staging, const StoreStatus& status);

  // That of an empty audit, if it cannot be read.
  const Extent& get_extent() const { return extent_; }
  // The id of the last record that the audit is known to have held.
  int64_t get_last_id() const { return last_id_; }
  Journal& get_journal() { return *journal_; }

  // Visits the database's records in order. If audit.key is intact, it omits those whose hash does not verify.
  void visit_saved_records(const Visitor& visit) const;
  void visit_unsaved_records(const Visitor& visit) const;

 private:
  std::string directory_;
  const StoreStatus& status_;
  Extent extent_;
  int64_t last_id_ = 0;
  std::unique_ptr<Journal> journal_;
};

}  // namespace papc
