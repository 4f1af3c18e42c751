// Counts of what has been offered to the audit since the daemon started. Nothing here was chosen by a server.
#pragma once

#include <map>

#include "audit/record.h"

namespace papc {

struct Tally {
  // By kind, then allowed or refused. A folded flow counts for all that it stands for.
  std::array<std::array<uint64_t, 2>, kind_names.size()> events{};
  std::map<std::string, uint64_t> refusals;     // by reason
  std::map<std::string, uint64_t> let_through;  // likewise
  std::map<std::string, uint64_t> actions;
  uint64_t lost = 0;  // what gaps stand for
  uint64_t turned_away = 0;

  void add(const Record& record, bool kept);
};

}  // namespace papc
