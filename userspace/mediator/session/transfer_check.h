// Mediates one payload: the DecisionEngine's decision, plus approvals, the quarantine, leases and the audit.
//
// The types fix the call order. Constructing a TransferCheck from a TransferRequest decides; the check can then be
// amended; and commit() consumes it. Only commit() creates the Permit that forwarding requires.
#pragma once

#include <expected>

#include "mediator/session/dependencies.h"

namespace papc {

struct TransferRequest {
  Transfer transfer;         // TransferCheck sets its `actor` and `narrowed`
  std::string_view subject;  // the part of the payload that a retry repeats, and that the quarantine stores
  std::string tool;
  std::string target;
  std::string recipient;
};

// These return a request with no payload, from or to the agent of `identity`.
TransferRequest make_request_from_agent(const Identity& identity, Label label, const Destination& destination);
TransferRequest make_request_to_agent(const TransferDependencies& deps, const Identity& identity, Label label,
                                      const Origin& origin);

// A committed decision that the payload must not be forwarded.
struct Denial {
  int64_t record_id = 0;  // 0 if the audit had no room, which is then the reason for the denial
  Action action = Action::block;
  double risk = 0;
  int64_t quarantine_id = 0;
  std::string message;  // for the agent
};

class Permit;

class TransferCheck {
 public:
  // Decides, with no side effects. Keeps references to `deps`, `identity` and the payload.
  TransferCheck(const TransferDependencies& deps, const Identity& identity, TransferRequest request);

  const Transfer& get_transfer() const { return request_.transfer; }
  const Decision& get_decision() const { return decision_; }
  // Whether the payload, or a safe view of it, will be forwarded.
  bool passes() const { return decision_.form != Decision::Form::nothing; }
  bool is_substituted() const { return passes() && decision_.form != Decision::Form::unchanged; }
  // Whether the payload is allowed unchanged, and commit() will change no state that another decision reads.
  bool is_order_independent() const;

  // Denies the payload, and quarantines it for its approvers. `reason` must be a literal. `detail` is for the agent.
  void withhold(std::string_view reason, std::string detail = {});
  // Denies it by a rule that no approver can override.
  void block(std::string_view reason, std::string detail = {});
  // Blocks it if the topology has no edge to the recipient.
  void check_edge();
  // Blocks it if the conversation is narrowed, and the policy's lease then removes the tool.
  void check_leased_tool();
  // For a payload that equals its own safe view.
  void allow_unchanged();
  // With --observe, allows the payload unchanged and keeps the decision for the audit. Returns whether it did.
  // The constructor does this for a payload to the agent. For one from the agent, call it after the policy's rules.
  bool apply_enforcement_mode();
  // Sets the label that is recorded, for a payload whose own label was checked separately.
  void set_recorded_label(Label label) { request_.transfer.label = label; }
  // Points the check at another copy of the same payload.
  void rebind_payload(const TransferRequest& copy);

  // Applies the decision's side effects, and appends `record` with the decision's fields set.
  [[nodiscard]] std::expected<Permit, Denial> commit(Record record) &&;

 private:
  friend class Permit;

  void apply_approval();
  std::string get_retry_hash() const;
  std::string join_item_ids(const std::vector<unsigned>& items) const;
  Label get_payload_label() const;
  void add_to_quarantine();
  int64_t commit_decision(Record record);
  int64_t append_records(Record record);
  Denial make_denial(int64_t record_id) const;
  std::string describe_cause() const;
  std::string describe_remedy() const;

  const TransferDependencies& deps_;
  const Identity& identity_;
  TransferRequest request_;
  Decision decision_;
  std::string detail_;
  std::string_view waived_action_;  // the action that --observe did not take
  int64_t approval_id_ = 0;
  int64_t quarantine_id_ = 0;
};

// A committed decision that the payload, or the safe view in get_decision(), may be forwarded once.
class Permit {
 public:
  Permit(Permit&&) = default;

  int64_t get_record_id() const { return record_id_; }
  int64_t get_quarantine_id() const { return check_.quarantine_id_; }
  const Transfer& get_transfer() const { return check_.get_transfer(); }
  const Decision& get_decision() const { return check_.get_decision(); }
  bool is_substituted() const { return check_.is_substituted(); }
  // The notice for the agent. Empty if the payload is forwarded unchanged.
  std::string describe_substitution() const;

  // For a payload that could not be forwarded after all. Appends `record` as a denial that refers to the first record.
  Denial revoke(Record record, std::string_view reason, std::string detail) &&;

 private:
  friend class TransferCheck;
  Permit(TransferCheck check, int64_t record_id) : check_(std::move(check)), record_id_(record_id) {}

  TransferCheck check_;
  int64_t record_id_;
};

// Parses owner names joined by commas. Returns nullopt if the policy no longer has one of them.
std::optional<Label> label_named(const Policy& policy, std::string_view owners);
// The origin of bytes from a compartment that has read paths and peers with `traits`.
Origin make_origin(const Identity& identity, uint32_t traits);
// The agent of `identity` as a destination, by the policy. EnforcementMode gives the effective one.
Destination get_agent_destination(const TransferDependencies& deps, const Identity& identity);

}  // namespace papc
