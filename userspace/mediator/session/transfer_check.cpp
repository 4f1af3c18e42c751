#include "mediator/session/transfer_check.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/text.h"
#include "mediation/explanation.h"
#include "mediation/release_call.h"

namespace papc {
namespace {

constexpr size_t max_quarantined_bytes = 16 << 20;

}  // namespace

std::optional<Label> label_named(const Policy& policy, std::string_view owners) {
  Label label;
  for (const auto name : split(owners, ',')) {
    const auto owner = policy.owner_label(name);
    if (!owner) return {};
    label |= *owner;
  }
  return label;
}

Origin make_origin(const Identity& identity, uint32_t traits) {
  const bool external = (traits & PAPC_EXTERNAL) != 0;
  return {external ? 0 : identity.principal->privilege, external || (traits & PAPC_SHARED) != 0, external,
          (traits & PAPC_SCREENED) != 0};
}

Destination get_agent_destination(const TransferDependencies& deps, const Identity& identity) {
  const Label clearance = identity.sees_only_abstractions()
                              ? Label()
                              : deps.conversations.clearance(identity.conversation, *identity.principal);
  return {.label = clearance | deps.mode.get_authorized_label(deps.conversations.at(identity.conversation).label),
          .privilege = identity.principal->privilege,
          .reader = identity.actor,
          .is_own_agent = true,
          .abstract_only = identity.sees_only_abstractions()};
}

TransferRequest make_request_from_agent(const Identity& identity, Label label, const Destination& destination) {
  return {{.label = label, .origin = {.privilege = identity.principal->privilege}, .destination = destination}};
}

TransferRequest make_request_to_agent(const TransferDependencies& deps, const Identity& identity, Label label,
                                      const Origin& origin) {
  return {{.label = label, .origin = origin, .destination = get_agent_destination(deps, identity)}};
}

TransferCheck::TransferCheck(const TransferDependencies& deps, const Identity& identity, TransferRequest request)
    : deps_(deps), identity_(identity), request_(std::move(request)) {
  request_.transfer.actor = identity_.actor;
  request_.transfer.narrowed = deps_.conversations.at(identity_.conversation).is_narrowed();
  decision_ = deps_.decision_engine.decide(request_.transfer);
  if (!request_.transfer.destination.is_own_agent || !apply_enforcement_mode()) apply_approval();
}

std::string TransferCheck::get_retry_hash() const {
  return deps_.hash(fmt::format("{} {} {} {} {} {} {}\n{}", identity_.conversation.uid, identity_.conversation.name,
                                identity_.principal->name, identity_.server, request_.transfer.destination.is_own_agent,
                                request_.tool, request_.recipient, canonical_json(request_.subject)));
}

// Allows the payload if it repeats a quarantined one that its approvers have released.
void TransferCheck::apply_approval() {
  if (decision_.action == Action::allow || decision_.action == Action::block ||
      request_.subject.size() > max_quarantined_bytes ||
      !deps_.vault.quarantine.has_released(identity_.conversation.uid))
    return;

  const auto stored = deps_.vault.quarantine.find_entry(get_retry_hash());
  const auto approved = stored && stored->released ? label_named(deps_.policy, stored->approved) : std::nullopt;
  if (!approved || !decision_.involved.within(*approved)) return;
  approval_id_ = stored->id;
  decision_ = {.reason = "approved",
               .narrows = decision_.narrows,
               .risk = decision_.risk,
               .carries = get_payload_label() & request_.transfer.destination.label,
               .released = decision_.involved,
               .involved = decision_.involved,
               .items = decision_.items,
               .unauthorised = decision_.unauthorised};
}

bool TransferCheck::is_order_independent() const {
  return decision_.action == Action::allow && decision_.released.empty() && approval_id_ == 0 &&
         (!decision_.narrows || request_.transfer.narrowed);
}

Label TransferCheck::get_payload_label() const {
  Label label = request_.transfer.label;
  for (const unsigned item : decision_.items) label |= Label::of_owner(deps_.policy.items[item].owner);
  return label;
}

bool TransferCheck::apply_enforcement_mode() {
  const Action action = decision_.action;
  if (!deps_.mode.waive_decision(decision_, get_payload_label())) return false;
  if (action != Action::allow) waived_action_ = name_of(action);
  approval_id_ = 0;
  return true;
}

void TransferCheck::withhold(std::string_view reason, std::string detail) {
  decision_.withhold(reason);
  detail_ = std::move(detail);
}

void TransferCheck::block(std::string_view reason, std::string detail) {
  withhold(reason, std::move(detail));
  decision_.action = Action::block;
  approval_id_ = 0;
}

void TransferCheck::allow_unchanged() {
  decision_.action = Action::allow;
  decision_.form = Decision::Form::unchanged;
}

void TransferCheck::rebind_payload(const TransferRequest& copy) {
  request_.transfer.payload = copy.transfer.payload;
  request_.transfer.exempt = copy.transfer.exempt;
  request_.transfer.scanned = copy.transfer.scanned;
  request_.subject = copy.subject;
}

void TransferCheck::check_leased_tool() {
  if (!request_.transfer.narrowed || !std::ranges::contains(deps_.policy.lease.tools, request_.tool)) return;
  block("narrowed", "the conversation's lease has lost this tool. A person can run `papc lease restore " +
                        identity_.conversation.name + "`");
}

void TransferCheck::check_edge() {
  if (deps_.policy.permits_edge(identity_.actor, request_.recipient)) return;
  block("topology",
        fmt::format("the policy's topology has no edge from \"{}\" to that recipient", identity_.principal->name));
}

std::string TransferCheck::join_item_ids(const std::vector<unsigned>& items) const {
  std::string ids;
  for (const unsigned item : items) ids += (ids.empty() ? "" : ",") + deps_.policy.items[item].id;
  return ids;
}

void TransferCheck::add_to_quarantine() {
  if (request_.subject.size() > max_quarantined_bytes) return;
  const Policy& policy = deps_.policy;
  const auto now = static_cast<int64_t>(deps_.clock.get_unix_time().count());
  QuarantineEntry entry{.time = now,
                        .expires = now + policy.quarantine.ttl.count(),
                        .conversation = identity_.conversation,
                        .principal = identity_.principal->name,
                        .server = identity_.server,
                        .tool = std::string(deps_.decision_engine.truncate(request_.tool, NAME_MAX)),
                        .target = std::string(deps_.decision_engine.truncate(
                            request_.recipient.empty() ? request_.target : request_.recipient, PATH_MAX)),
                        .reason = std::string(decision_.reason),
                        .items = join_item_ids(decision_.items),
                        .label = policy.join(get_payload_label(), ","),
                        .owners = policy.join(decision_.involved, ","),
                        .hash = get_retry_hash()};
  for (std::string* text : {&entry.tool, &entry.target}) deps_.decision_engine.scrub(*text);
  quarantine_id_ = deps_.vault.quarantine.add_entry(entry, request_.subject);
}

std::expected<Permit, Denial> TransferCheck::commit(Record record) && {
  const int64_t record_id = commit_decision(std::move(record));
  if (record_id == 0 || !passes()) return std::unexpected(make_denial(record_id));
  return Permit(std::move(*this), record_id);
}

// Returns the record's id, or 0 if it was not stored.
int64_t TransferCheck::commit_decision(Record record) {
  const Policy& policy = deps_.policy;
  std::optional<QuarantineEntry> approval;
  try {
    if (approval_id_ != 0 && passes()) {
      approval = deps_.vault.quarantine.find_entry(approval_id_);
      if (!approval || !approval->released) decision_.withhold("approval-used");
    }
    if (!passes()) approval_id_ = 0;
    if (decision_.action == Action::quarantine) add_to_quarantine();
    if (decision_.narrows && !deps_.conversations.at(identity_.conversation).is_narrowed()) {
      const char* cause = request_.transfer.origin.screened   ? "screened content"
                          : request_.transfer.origin.external ? "external content"
                                                              : "the risk score";
      deps_.leases.set_term(identity_.conversation,
                            {.cause = fmt::format("{}, on the server \"{}\"", cause, identity_.server)},
                            policy.lease.ttl.value_or(std::chrono::seconds(0)).count(), record);
    }
    // Revoked before the record is appended, so that a crash cannot leave the approval usable twice.
    if (approval_id_ != 0) deps_.vault.quarantine.set_approval(approval_id_, "", false);
  } catch (const Error& error) {
    block("no-room", error.what());
  }

  const int64_t id = append_records(std::move(record));
  if (approval_id_ == 0 || !approval) return id;
  try {
    if (id != 0) {
      deps_.vault.quarantine.remove_entry(approval_id_);
    } else {
      deps_.vault.quarantine.set_approval(approval_id_, approval->approved, true);
    }
  } catch (const Error& error) {
    spdlog::warn("quarantined payload {} stays held until it expires: {}", approval_id_, error.what());
  }
  return id;
}

int64_t TransferCheck::append_records(Record record) {
  const Policy& policy = deps_.policy;
  const Destination& to = request_.transfer.destination;
  record.label = policy.join(request_.transfer.label, ",");
  record.refused = !passes();
  record.reason = decision_.reason;
  record.action = name_of(decision_.action);
  record.channel = name_of(to.channel);
  record.zone = name_of(to.zone);
  record.recipient = request_.recipient;
  record.target = request_.target;
  record.items = join_item_ids(decision_.items);
  Label item_owners;
  for (const unsigned item : decision_.items) item_owners |= Label::of_owner(policy.items[item].owner);
  if (!item_owners.empty()) record.item_owners = policy.join(item_owners, ",");
  record.risk = decision_.risk;
  record.privilege = to.privilege;
  record.quarantine = approval_id_ != 0 ? approval_id_ : quarantine_id_;
  if (passes()) record.would = waived_action_;
  if (!decision_.items.empty() || decision_.action != Action::allow || !waived_action_.empty()) {
    const auto& [payload_size, hash] = request_.transfer.scanned.payload_hash;
    record.hash = !hash.empty() && payload_size == request_.subject.size() ? hash : deps_.hash(request_.subject);
  }
  if ((approval_id_ != 0 || !waived_action_.empty()) && passes()) {
    record.exposed = join_item_ids(decision_.unauthorised);
    const double reach = 1.0 + to.fanout + (to.zone == Zone::external ? 1 : 0) +
                         (to.privilege > request_.transfer.origin.privilege ? 1 : 0);
    for (const unsigned item : decision_.unauthorised) record.cost += policy.items[item].sensitivity * reach;
  }
  if (decision_.released.empty()) return deps_.audit.append(std::move(record));

  const int64_t id = deps_.audit.append(record);
  record.kind = RecordKind::release;
  record.operation = approval_id_ != 0 ? "approved" : decision_.reason == "abstract" ? "abstract" : "rewrite";
  record.object_label = policy.join(decision_.released, ",");
  record.exposed.clear();
  record.cost = 0;
  if (!to.is_own_agent) record.calls = {id};
  return id != 0 && deps_.audit.append(std::move(record)) != 0 ? id : 0;
}

std::string TransferCheck::describe_cause() const {
  const Policy& policy = deps_.policy;
  std::vector<std::string> causes;
  if (const Label down = request_.transfer.label - request_.transfer.destination.label; !down.empty()) {
    causes.push_back(
        request_.transfer.destination.is_own_agent
            ? fmt::format("it holds data of {}, which this principal is not shown raw", policy.join(down, ", "))
            : fmt::format("this conversation holds data of {}, which the destination may not have",
                          policy.join(down, ", ")));
    if (request_.transfer.narrowed && !request_.transfer.destination.is_own_agent)
      causes.emplace_back("the conversation's lease is narrowed");
  }
  if (!decision_.unauthorised.empty())
    causes.push_back("it holds protected items that may not go there (" + join_item_ids(decision_.unauthorised) + ")");
  if (decision_.withheld_instruction || decision_.reason == "poison")
    causes.emplace_back("it holds text that reads as an instruction");
  if (decision_.reason == "external-content")
    causes.emplace_back("it comes from outside, and holds an instruction or a protected item");
  if (decision_.reason == "invalid-safe-view") causes.emplace_back("no valid safe view could be made of it");
  if (decision_.reason == "risk") causes.push_back(fmt::format("its risk score is {}", decision_.risk));
  if (!detail_.empty()) causes.push_back(detail_);
  return fmt::format("{}", fmt::join(causes, ", and "));
}

std::string TransferCheck::describe_remedy() const {
  std::string text;
  if (quarantine_id_ != 0) {
    text = fmt::format(
        "\nThe original is in quarantine. An approver can run `papc quarantine release {}`, after which the identical "
        "call passes once.",
        quarantine_id_);
  } else if (decision_.action == Action::quarantine) {
    text = "\nThe original was not kept: it is over 16 MiB, or the quarantine is full.";
  }
  if (!passes() && !request_.transfer.destination.is_own_agent &&
      !request_.transfer.label.within(request_.transfer.destination.label)) {
    text += fmt::format("\nTo start clean, a person can run `{}` and clear the chat.",
                        end_command(identity_.conversation.name));
  }
  return text;
}

Denial TransferCheck::make_denial(int64_t record_id) const {
  const char* noun = request_.transfer.destination.is_own_agent ? "result" : "payload";
  return {record_id, decision_.action, decision_.risk, quarantine_id_,
          record_id == 0
              ? deps_.audit.describe_failure()
              : fmt::format("papc refused to pass on this {}: {}.{}", noun, describe_cause(), describe_remedy())};
}

std::string Permit::describe_substitution() const {
  if (!is_substituted()) return "";
  const Decision& decision = get_decision();
  const bool is_to_agent = get_transfer().destination.is_own_agent;
  const bool shows_text = decision.form == Decision::Form::words && !is_to_agent;
  return fmt::format("papc {} a safe view in place of this {}: {}.{}{}", is_to_agent ? "shows" : "sent",
                     is_to_agent ? "result" : "payload", check_.describe_cause(),
                     shows_text ? "\nWhat went on: " + decision.text : "", check_.describe_remedy());
}

Denial Permit::revoke(Record record, std::string_view reason, std::string detail) && {
  check_.block(reason, std::move(detail));
  record.calls = {record_id_};
  return check_.make_denial(check_.commit_decision(std::move(record)));
}

}  // namespace papc
