// Writes the audit's database: takes records from the journal, and retires the oldest. Failures throw, and change
// nothing.
#pragma once

#include <chrono>

#include "audit/chain.h"
#include "audit/journal.h"
#include "audit/share_evictor.h"

namespace papc {

struct Retention {
  std::chrono::nanoseconds age = std::chrono::nanoseconds::max();
  uint64_t bytes = UINT64_MAX;
};

class Archive {
 public:
  explicit Archive(const std::string& directory);

  Extent extent() { return read_extent(database_); }
  uint64_t bytes();

  // Moves one batch out of the journal, and returns how many records that was.
  int64_t save(Journal& journal);
  // These two are for a rebuilt audit. Call set_floor() first. Ids must increase, and may have gaps.
  void set_floor(const Link& floor);
  void import_records(const std::vector<Record>& records);
  // Removes about `most` of the records that `retention` does not keep. False once none is left.
  bool retire(const Retention& retention, int64_t most);
  // Any thread may call this.
  void set_user_share(double fraction) { user_share_ = fraction; }

 private:
  bool retire_from_block(Link& floor, int64_t before_time, bool& sound);

  Database database_;
  Chain chain_;
  ShareEvictor evictor_{database_, chain_};
  std::atomic<double> user_share_ = 1;
};

}  // namespace papc
