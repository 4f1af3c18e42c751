// The one place where the mediator decides what --observe changes.
#pragma once

#include <string_view>

#include "base/label.h"
#include "ipc/service_manager.h"

namespace papc {

struct Decision;
struct Destination;

class EnforcementMode {
 public:
  explicit EnforcementMode(bool is_observing) : is_observing_(is_observing) {}

  // For status output, notices and audit fields. Decisions use the other methods.
  bool is_observing() const { return is_observing_; }

  // The highest label that may pass where the policy's limit is `limit`.
  Label get_effective_limit(Label limit) const { return is_observing_ ? Label(~uint64_t{0}) : limit; }
  bool permits(Label label, Label limit) const { return label.within(get_effective_limit(limit)); }
  // The owners in `label` that pass only because `limit` is not enforced.
  Label get_overruled_owners(Label label, Label limit) const { return (label - limit) & get_effective_limit(limit); }
  // The part of a conversation's label that its agent is known to have been entitled to.
  Label get_authorized_label(Label conversation_label) const { return is_observing_ ? Label() : conversation_label; }
  // The destination to filter a stream for, where the policy gives `agent`.
  Destination get_effective_destination(const Destination& agent) const;
  bool sends_safe_views() const { return !is_observing_; }
  // With --observe, makes `decision` allow its payload, whose label is `payload_label`. Returns whether it did.
  bool waive_decision(Decision& decision, Label payload_label) const;

 private:
  bool is_observing_;
};

}  // namespace papc
