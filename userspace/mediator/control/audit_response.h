// The answer to a request that reads the audit. It is made in parts on the store's reading thread, off the event loop.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "audit/store.h"

namespace papc {

struct AnswerPart {
  enum class Next { now, later, none };

  std::string lines;
  Next next = Next::none;
  int status = 0;
  std::string error;
};

class AuditResponse {
 public:
  virtual ~AuditResponse() = default;
  virtual AnswerPart next_part(AuditReader& reader) = 0;
};

// `request` is `audit log`, `audit why` or `audit verify`. The last ignores `viewer`, so it is only for root.
std::unique_ptr<AuditResponse> make_audit_answer(const nlohmann::json& request, const Viewer& viewer,
                                                 const AuditStore& store);

}  // namespace papc
