// The report: one HTML file that holds its data, style and script, and is allowed to load nothing.
#pragma once

#include <deque>

#include "report/cause_chains.h"
#include "report/entry.h"

namespace papc::report {

struct PageContent {
  std::string host;
  int64_t uid = 0;  // whose view of the audit this is
  std::deque<Entry> entries;
  uint64_t omitted = 0;  // records before `entries`
  CauseChains causes;
  std::vector<HeldPayload> quarantine;
  std::string quarantine_error;  // why the queue is not shown, if it is not

  // Keeps the newest that a browser can still filter at once.
  void add(Entry entry);
  static constexpr size_t most_entries = 250'000;
};

std::string render_page(const PageContent& content);

}  // namespace papc::report
