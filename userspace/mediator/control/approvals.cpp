// The handlers of `quarantine`, `grant` and `lease`.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "mediator/control/handlers.h"
#include "mediator/session/transfer_check.h"

namespace papc {
namespace {

using nlohmann::json;

json format_time(int64_t seconds) {
  return seconds == 0 ? json() : json(fmt::format("{:%FT%T}Z", fmt::gmtime(seconds)));
}

// A caller's rights over one quarantine entry. An entry with no owners is reviewed by its own user.
struct ReviewRights {
  ReviewRights(const Policy& policy, uint32_t uid, const ipc::CallerIdentity& identity, const QuarantineEntry& entry) {
    const Label all(uid == 0 ? PAPC_ANY_LABEL : 0);
    const Label owners = label_named(policy, entry.owners).value_or(Label(PAPC_ANY_LABEL));
    const Label label = label_named(policy, entry.label).value_or(Label(PAPC_ANY_LABEL));
    approves = (identity.approves | all) & owners;
    is_own = uid == 0 || uid == entry.conversation.uid;
    const bool is_reviewer = owners.empty() ? is_own : !approves.empty();
    may_review = is_reviewer && label.within(identity.approves | get_caller_clearance(policy, identity) | all);
  }

  Label approves;
  bool is_own;
  bool may_review;
};

json describe_entry(const QuarantineEntry& entry, const ReviewRights& rights) {
  const auto chosen = [&](const std::string& text) {
    return rights.may_review || text.empty() ? printable(text) : "(withheld)";
  };
  return {{"id", entry.id},
          {"time", format_time(entry.time)},
          {"expires", format_time(entry.expires)},
          {"state", entry.released ? "approved" : "held"},
          {"uid", entry.conversation.uid},
          {"conversation", entry.conversation.name},
          {"principal", entry.principal},
          {"server", entry.server},
          {"tool", chosen(entry.tool)},
          {"target", chosen(entry.target)},
          {"owners", split(entry.owners, ',')},
          {"approved", split(entry.approved, ',')},
          {"items", split(entry.items, ',')},
          {"reason", entry.reason}};
}

json describe_term(const Policy& policy, const ConversationKey& key, const LeaseTerm& term) {
  const LeaseRules& rules = policy.lease;
  std::vector<std::string> lost;
  if (term.owner.empty()) {
    lost.emplace_back("rewrite");
    for (const auto& [right, name] :
         {std::pair{Right::raises, "raises"}, {Right::external, "external"}, {Right::shared, "shared"}}) {
      if (rules.remove.contains(right)) lost.emplace_back(name);
    }
    for (const std::string& tool : rules.tools) lost.push_back("tool " + printable(tool));
  }
  return {{"conversation", key.name},
          {"uid", key.uid},
          {"kind", term.owner.empty() ? "narrowed" : "grant"},
          {"owner", term.owner},
          {"lost", lost},
          {"cause", term.cause},
          {"since", format_time(term.since)},
          {"until", format_time(term.until)}};
}

}  // namespace

void handle_quarantine_list(const ControlRequest& request, const Policy& policy, QuarantineStore& quarantine) {
  for (const QuarantineEntry& entry : quarantine.list_entries()) {
    const ReviewRights rights(policy, request.uid, request.caller, entry);
    if (rights.is_own || !rights.approves.empty()) request.connection.send_response(describe_entry(entry, rights));
  }
  request.connection.finish(0);
}

void handle_quarantine_review(const ControlRequest& request, const Policy& policy, QuarantineStore& quarantine,
                              AuditWriter& audit) {
  const std::string action = request.body.at("action");
  if (action != "show" && action != "release" && action != "drop")
    throw Error("unknown review action \"" + printable(action) + "\"", "Use show, release or drop");
  auto entry = quarantine.find_entry(request.body.at("id").get<int64_t>());
  const auto rights = entry ? std::optional<ReviewRights>({policy, request.uid, request.caller, *entry}) : std::nullopt;
  if (!rights || (!rights->is_own && rights->approves.empty())) {
    throw Error("this user has no such payload in quarantine: it may have expired, or been used or dropped",
                "`papc quarantine list` shows them");
  }
  if (!rights->may_review && !(action == "drop" && rights->is_own)) {
    throw Error(fmt::format("only root, or an approver of [{}] who is cleared for [{}], may {} it", entry->owners,
                            entry->label, action),
                "Add the user to the owner's \"approvers\" in the policy");
  }
  const Record record{.kind = RecordKind::review,
                      .uid = entry->conversation.uid,
                      .conversation = entry->conversation.name,
                      .principal = entry->principal,
                      .server = entry->server,
                      .label = entry->label,
                      .object_label = policy.join(rights->approves, ","),
                      .reason = fmt::format("by user {}", request.uid),
                      .operation = action == "release" ? "approve" : action,
                      .quarantine = entry->id};
  if (audit.append(record) == 0) throw Error(audit.describe_failure());

  if (action == "release") {
    const Label approved = label_named(policy, entry->approved).value_or(Label()) | rights->approves;
    entry->approved = policy.join(approved, ",");
    entry->released = entry->approved == entry->owners;
    quarantine.set_approval(entry->id, entry->approved, entry->released);
  }
  json response = describe_entry(*entry, *rights);
  if (action == "show") response["payload"] = quarantine.read_payload(entry->id);
  if (record.operation == "drop") quarantine.remove_entry(entry->id);
  request.connection.send_response(response);
  request.connection.finish(0);
}

void handle_grant(const ControlRequest& request, const Policy& policy, const Conversations& conversations,
                  LeaseManager& leases) {
  const ConversationKey key{request.body.value("uid", request.uid), request.body.at("conversation")};
  const int64_t seconds = request.body.at("seconds");
  if (!is_name(key.name) || seconds <= 0 || seconds > INT32_MAX)
    throw Error("the grant needs a conversation's name and a time");
  const auto owners = request.body.at("owners").get<std::vector<std::string>>();
  for (const std::string& owner : owners) {
    const auto label = policy.owner_label(owner);
    if (!label)
      throw Error("the policy has no owner \"" + printable(owner) + "\"",
                  "It has: " + policy.join(Label(PAPC_ANY_LABEL), ", "));
    if (request.uid != 0 && !label->within(request.caller.approves)) {
      throw Error("only root or an approver of " + owner + " may grant it",
                  "Add the user to the owner's \"approvers\" in the policy");
    }
  }
  std::vector<json> responses;
  for (const std::string& owner : owners) {
    leases.set_term(key, {owner, fmt::format("by user {}", request.uid)}, seconds,
                    {.uid = key.uid, .conversation = key.name});
    responses.push_back(describe_term(policy, key, conversations.at(key).terms.at(owner)));
  }
  finish_when_applied(request.connection, leases, key, std::move(responses));
}

void handle_lease_list(const ControlRequest& request, const Policy& policy, const Conversations& conversations) {
  for (const auto& [key, conversation] : conversations.stored()) {
    for (const auto& [owner, term] : conversation.terms) {
      const bool approves = !(policy.owner_label(owner).value_or(Label()) & request.caller.approves).empty();
      if (request.uid == 0 || key.uid == request.uid || approves)
        request.connection.send_response(describe_term(policy, key, term));
    }
  }
  request.connection.finish(0);
}

// Removes every narrowing and grant of the conversation.
void handle_lease_restore(const ControlRequest& request, const Policy& policy, const Conversations& conversations,
                          LeaseManager& leases) {
  const ConversationKey key = parse_own_conversation(request);
  const auto terms = conversations.at(key).terms;
  if (terms.empty())
    throw Error("the conversation \"" + printable(key.name) + "\" has its full lease",
                "`papc lease list` shows those that do not");
  std::vector<json> responses;
  for (const auto& [owner, term] : terms) {
    leases.remove_term(key, owner, fmt::format("by user {}", request.uid));
    responses.push_back(describe_term(policy, key, term));
  }
  finish_when_applied(request.connection, leases, key, std::move(responses));
}

}  // namespace papc
