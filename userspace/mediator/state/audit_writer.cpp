#include "mediator/state/audit_writer.h"

namespace papc {

int64_t AuditWriter::append(Record record) {
  if (!active_policy_.policy().items.empty()) {
    const DecisionEngine& decision_engine = active_policy_.decision_engine();
    if (record.kind != RecordKind::flow) decision_engine.scrub(record.operation);  // a flow's operation is a constant
    for (std::string* text : {&record.object, &record.process, &record.recipient, &record.target})
      decision_engine.scrub(*text);
  }
  record.observing = mode_.is_observing();
  return store_.append(std::move(record));
}

std::string AuditWriter::describe_failure() const {
  const std::string cause = store_.failure();
  return "papc passes on no message that it cannot record, and " + (cause.empty() ? "the audit is behind" : cause) +
         ". Make room on the daemon's disk, and try again.";
}

}  // namespace papc
