// The edges of the event graph. This lives for one transaction.
#pragma once

#include <map>

#include "audit/tables.h"

namespace papc {

class Parents {
 public:
  explicit Parents(Database& database);

  // Puts before the record's own parents its conversation's previous record and, for a read, the last write.
  void fill(Record& record);
  // Writes what fill() has learnt.
  void save();
  // For a record that is being removed.
  void forget(const Record& record);

 private:
  int64_t latest(const std::string& key);

  Statement select_;
  Statement replace_;
  Statement remove_;
  std::map<std::string, int64_t> changed_;  // 0 where there is no longer any
};

}  // namespace papc
