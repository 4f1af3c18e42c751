// Checks the audit against its hash chain, a slice at a time.
#pragma once

#include "audit/reader.h"

namespace papc {

// "ID:HASH"
std::string to_string(const Link& link);
Link parse_link(std::string_view text);

struct Verification {
  int64_t records = 0;
  Link floor;
  Link head;
  bool earlier_head_retired = false;
  std::vector<std::string> faults;  // the first ones
};

class Verifier {
 public:
  // `earlier_head` is one that a past verification gave.
  explicit Verifier(std::optional<Link> earlier_head) : earlier_head_(std::move(earlier_head)) {}

  // False once the result is whole.
  bool step(AuditReader& reader);
  const Verification& result() const { return result_; }

 private:
  void begin(AuditReader& reader, const Extent& extent);
  void start_at_floor(AuditReader& reader, const Extent& extent);
  void check_slice(AuditReader& reader);
  void arrive(Link link);
  void missing(int64_t last);
  void fault(std::string text);

  std::optional<Link> earlier_head_;
  std::optional<Link> reached_;
  Verification result_;
};

}  // namespace papc
