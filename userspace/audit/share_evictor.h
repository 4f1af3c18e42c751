// Frees space in a full audit at the cost of the user who holds the most of it, so that one user's flood does not evict
// other users' records. Call its functions inside a write transaction.
#pragma once

#include <map>

#include "audit/chain.h"

namespace papc {

class ShareEvictor {
 public:
  ShareEvictor(Database& database, Chain& chain) : database_(database), chain_(chain) {}

  // Adds a bounded number of uncounted records to their users' usage. Returns true once all are counted. Usage is held
  // only in memory, so the first calls after a start scan the whole audit.
  bool update_usage(int64_t floor_id);
  // Call for each record that retention deletes.
  void subtract_usage(const Record& record, size_t body_size);
  void reset_usage();

  // If the largest user holds more than `share` of all usage, replaces up to a block of that user's oldest records with
  // eviction gaps. Returns false if the caller should remove the oldest records of any user instead.
  bool evict_batch(const Link& floor, double share);

 private:
  struct Usage {
    uint64_t bytes = 0;
    int64_t cursor_id = 0;  // eviction continues after this id
  };

  Link find_link(const Link& floor, int64_t max_id);
  void replace_with_gap(const Link& previous, const Link& last, Record gap);

  Database& database_;
  Chain& chain_;
  std::map<uint32_t, Usage> usage_by_uid_;
  int64_t last_counted_id_ = 0;
};

}  // namespace papc
