// Who is reading the audit, and what they may be shown.
#pragma once

#include <optional>

#include "audit/record.h"

namespace papc {

struct Viewer {
  std::optional<uint32_t> uid;  // none for root, who sees everything
  std::vector<std::string> clearance;

  bool sees(const Record& record) const { return !uid || record.uid == *uid; }
  // Whether it may be shown the text that a server or model chose.
  bool is_cleared_for(const Record& record) const;
  Record shown(Record record) const;
};

}  // namespace papc
