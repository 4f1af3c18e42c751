// The requests behind `papc mailbox` and `papc mediate`: texts that go from one agent to another, or out.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/sealed_file.h"
#include "base/text.h"
#include "mcp/json_text.h"
#include "mediator/control/handlers.h"
#include "mediator/session/transfer_check.h"

namespace papc {
namespace {

using nlohmann::json;

constexpr size_t longest_letter = 1 << 20;
constexpr size_t longest_answer = 16 << 20;
constexpr int64_t letters_at_once = 32;

// The forwarded form of a payload that is one JSON string.
std::string get_forwarded_text(const Permit& permit) {
  const Decision& decision = permit.get_decision();
  if (decision.form == Decision::Form::words) return decision.text;
  return mcp::unquote(decision.form == Decision::Form::rewritten ? decision.text : permit.get_transfer().payload);
}

json describe_outcome(const Denial& denial) {
  return {{"action", name_of(denial.action)}, {"delivered", false},  {"text", ""},
          {"report", denial.message},         {"risk", denial.risk}, {"quarantine", denial.quarantine_id}};
}

json describe_outcome(const std::expected<Permit, Denial>& permit) {
  if (!permit) return describe_outcome(permit.error());
  return {{"action", name_of(permit->get_decision().action)},
          {"delivered", true},
          {"text", get_forwarded_text(*permit)},
          {"report", permit->describe_substitution()},
          {"risk", permit->get_decision().risk},
          {"quarantine", permit->get_quarantine_id()}};
}

}  // namespace

void handle_send_text(const ControlRequest& request, const TransferDependencies& deps, const CallerResolver& resolver) {
  const Policy& policy = deps.policy;
  const bool is_letter = request.body.at("command") == "mailbox send";
  const Identity who = resolver.resolve_identity(request, is_letter ? "mailbox" : "mediate");
  const std::string text =
      read_sealed(request.connection.get_descriptors().at(spec_fd).get(), is_letter ? longest_letter : longest_answer);
  if (!is_utf8(text)) throw Error("the text is not UTF-8", "Convert it first, as with iconv");
  const std::string payload = mcp::quote(text);

  const std::string recipient = request.body.at("to");
  const char* tool = is_letter ? "send" : "final";
  TransferRequest transfer_request = make_request_from_agent(
      who,
      deps.conversations.at(who.conversation).label |
          resolver.make_client_link(request.uid, request.caller.compartment, request.body)
              .get_linked_label(deps.conversations),
      recipient_named(policy, who.actor, recipient, is_letter ? Channel::message : Channel::final));
  transfer_request.recipient = recipient;
  transfer_request.tool = tool;
  transfer_request.subject = transfer_request.transfer.payload = payload;
  TransferCheck check(deps, who, std::move(transfer_request));
  if (is_letter && !check.get_transfer().destination.reader) {
    std::vector<std::string_view> names;
    names.reserve(policy.principals.size());
    for (const Principal& principal : policy.principals) names.emplace_back(principal.name);
    check.block("unknown-recipient", fmt::format("only principals have mailboxes: {}", fmt::join(names, ", ")));
  } else {
    // If both block the payload, the later reason is reported.
    if (is_letter || request.body.value("named", false)) check.check_edge();
    check.check_leased_tool();
    check.apply_enforcement_mode();
  }
  if (is_letter && check.passes() && deps.vault.mailbox.is_full(recipient))
    check.block("no-room", "the recipient's mailbox is full. Wait until it has been read");

  Record record = who.record(RecordKind::call);
  record.operation = is_letter ? "message" : "final";
  record.object = tool;
  auto permit = std::move(check).commit(record);
  if (!permit && permit.error().record_id == 0) throw Error(permit.error().message);
  json outcome = describe_outcome(permit);
  if (is_letter && permit) {
    try {
      deps.vault.mailbox.add_message({0, recipient, who.principal->name,
                                      policy.join(permit->get_decision().carries, ","), permit->get_record_id(),
                                      get_forwarded_text(*permit)});
    } catch (const Error& error) {
      // A message stores its record's id, so the record comes first, and a failed insert needs a second one.
      outcome = describe_outcome(std::move(*permit).revoke(std::move(record), "no-room", error.what()));
    }
  }
  if (deps.mode.is_observing() && !is_letter) outcome["report"] = "papc: " + std::string(observing_notice) + ".";
  finish_when_applied(request.connection, deps.leases, who.conversation, std::vector(1, outcome));
}

void handle_mailbox_receive(const ControlRequest& request, const TransferDependencies& deps,
                            const CallerResolver& resolver) {
  const Policy& policy = deps.policy;
  const Identity who = resolver.resolve_identity(request, "mailbox");
  const auto server = policy.servers.find(who.server);
  std::vector<json> deferred_responses;  // until a narrowed lease has been applied
  const auto deliver_letter = [&](const MailboxMessage& letter) {
    const auto label = label_named(policy, letter.label);
    if (!label)
      throw Error("a waiting message holds data of an owner that the policy no longer has: " + letter.label,
                  "Put the owner back");
    const auto sender = policy.principal_index(letter.sender);
    const std::string payload = mcp::quote(letter.text);

    TransferRequest transfer_request =
        make_request_to_agent(deps, who, *label,
                              {.privilege = sender ? policy.principals[*sender].privilege : 0,
                               .foreign = sender != who.actor,
                               .screened = server != policy.servers.end() && server->second.screen});
    transfer_request.tool = "receive";
    transfer_request.subject = transfer_request.transfer.payload = payload;
    transfer_request.transfer.destination.channel = Channel::message;
    TransferCheck check(deps, who, std::move(transfer_request));

    Record record = who.record(RecordKind::result);
    record.operation = "message";
    record.object = letter.sender;
    record.parents = {letter.parent};
    Sources sources;
    for (const std::string& owner : policy.names(check.get_decision().carries))
      sources[owner] = "a message from \"" + letter.sender + "\"";
    deps.leases.raise_conversation(who.conversation, check.get_decision().carries, sources, record);
    const auto permit = std::move(check).commit(std::move(record));
    if (!permit && permit.error().record_id == 0) throw Error(permit.error().message);
    json outcome = describe_outcome(permit);
    outcome["from"] = letter.sender;
    deps.leases.is_pending(who.conversation) ? deferred_responses.push_back(outcome)
                                             : request.connection.send_response(outcome);
    if (!request.connection.is_output_closed()) deps.vault.mailbox.remove_message(letter.id);
  };
  const std::vector<MailboxMessage> letters = deps.vault.mailbox.list_messages(who.principal->name, letters_at_once);
  for (const MailboxMessage& letter : letters) {
    try {
      deliver_letter(letter);
    } catch (const Error&) {
      // An error reply would discard the letters that have already left the mailbox. The next request reports it.
      if (&letter == &letters.front()) throw;
      break;
    }
  }
  finish_when_applied(request.connection, deps.leases, who.conversation, std::move(deferred_responses));
}

}  // namespace papc
