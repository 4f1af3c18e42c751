#include "mediator/control/reloader.h"

#include <fmt/format.h>
#include <malloc.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "audit/meaning.h"
#include "base/error.h"
#include "base/text.h"
#include "mediator/control/handlers.h"

namespace papc {
namespace {

Record reload_record() { return {.kind = RecordKind::reload, .operation = "policy"}; }

bool is_same_server(const Policy& a, const Policy& b, const std::string& name) {
  const auto in_a = a.servers.find(name);
  const auto in_b = b.servers.find(name);
  return in_a == a.servers.end() ? in_b == b.servers.end() : in_b != b.servers.end() && in_a->second == in_b->second;
}

// Whether some user may now be shown less of the audit.
bool narrows_a_principal(const Policy& before, const Policy& next) {
  return std::ranges::any_of(before.principals, [&](const Principal& was) {
    const auto index = next.principal_index(was.name);
    const Principal now = index ? next.principals[*index] : Principal();
    return !was.clearance.empty() &&
           (!was.clearance.within(now.clearance) || was.users != now.users || was.groups != now.groups);
  });
}

// What stands in the way of dropping `owner`, with the remedy; or "".
std::string use_of(const RelayDependencies& deps, const std::string& owner) {
  const Label label = deps.policy.owner_label(owner).value();
  const auto in_conversation = [](const ConversationKey& key, const char* relation, const char* command) {
    return fmt::format("the conversation \"{0}\" of user {1} {2}. Run `papc {3} {0} --user {1}`", key.name, key.uid,
                       relation, command);
  };
  for (const auto& [key, conversation] : deps.conversations.stored()) {
    if (label.within(conversation.label)) return in_conversation(key, "holds its data", "conversation end");
    if (conversation.terms.contains(owner)) return in_conversation(key, "has been granted it", "lease restore");
  }
  for (const auto& [id, instance] : deps.trackers.get_all()) {
    if (label.within(instance->label()))
      return in_conversation(instance->identity().conversation, "has a server that holds its data", "conversation end");
  }
  for (const QuarantineEntry& entry : deps.vault.quarantine.list_entries()) {
    if (has_owner(entry.label, owner) || has_owner(entry.owners, owner))
      return fmt::format("a quarantined payload holds its data. Run `papc quarantine drop {}`", entry.id);
  }
  const std::string recipient = deps.vault.mailbox.find_recipient_of_owner(owner);
  return recipient.empty() ? "" : "an unread message holds its data. Read the mailbox of \"" + recipient + "\"";
}

}  // namespace

void Reloader::reload(Fd connection, Done done) {
  waiting_.push_back({std::move(connection), std::move(done)});
  if (waiting_.size() == 1) read();
}

void Reloader::read() {
  deps_.supervisor.read_policy(std::move(waiting_.front().connection),
                               callback_guard_.guard([this](SupervisorClient::Result<Fd>&& snapshot) {
                                 snapshot ? compile(std::move(*snapshot)) : refuse(snapshot.error());
                               }));
}

void Reloader::compile(Fd snapshot) {
  struct Work {
    std::unique_ptr<CompiledPolicy> policy;
    std::string failure;
  };
  const auto work = std::make_shared<Work>();
  const auto compiled = callback_guard_.guard([this, work] {
    try {
      if (work->policy) require_owners_unused(work->policy->policy);
      if (work->policy && work->failure.empty() && deps_.audit.append(reload_record()) == 0)
        throw Error("the audit cannot be written", "Make room on the daemon's disk");
    } catch (const Error& error) {
      work->failure = error.what();
    }
    if (work->failure.empty()) change_over(*work->policy);
    // Freeing a large policy takes long too.
    worker_ = std::jthread([unused = std::move(work->policy)]() mutable {
      unused.reset();
      std::ignore = malloc_trim(0);
    });
    if (!work->failure.empty()) refuse(work->failure);
  });
  worker_ = std::jthread([&loop = deps_.loop, work, compiled, file = std::move(snapshot)] {
    try {
      work->policy = std::make_unique<CompiledPolicy>(file);
    } catch (const std::exception& error) {
      work->failure = error.what();
    }
    loop.defer(compiled);
  });
}

void Reloader::require_owners_unused(const Policy& next) const {
  for (const std::string& owner : deps_.policy.names(Label(PAPC_ANY_LABEL))) {
    if (const std::string use = next.owner_label(owner) ? "" : use_of(deps_, owner); !use.empty())
      throw Error(fmt::format("the file drops the owner \"{}\", but {}, or put the owner back", owner, use));
  }
}

void Reloader::change_over(CompiledPolicy& next) {
  const bool cuts_followers = narrows_a_principal(deps_.policy, next.policy);
  for (Connection& connection : connections_) {
    connection.prepare_for_reload(cuts_followers);
    if (connection.get_session() == nullptr) continue;
    const Identity& who = connection.get_session()->identity();
    if (!next.policy.principal_index(who.principal->name)) note(who, true, "its principal is gone");
    if (!is_same_server(deps_.policy, next.policy, who.server))
      note(who, true, "its entry under \"servers\" has changed");
  }
  end_sessions();

  active_policy_.swap(next);
  audit_store_.set_user_share(deps_.policy.limits.audit_share);
  for (const Connection& connection : connections_) {
    if (connection.get_session() != nullptr) connection.get_session()->follow_policy();
  }
  for (const auto& [id, instance] : deps_.trackers.get_all()) follow_principal(*instance);
  end_sessions();

  const auto adopted = [this](const SupervisorClient::Result<ipc::Acknowledgement>& result) {
    if (!result) throw Error("the kernel cannot take the new policy, so the daemon stops: " + result.error());
    for (const auto& [id, instance] : deps_.trackers.get_all()) {
      if (deps_.leases.renew_lease(id)) changed_leases_.insert(id);
    }
    for (const std::string& warning : deps_.policy.warnings) spdlog::warn("{}", warning);
    spdlog::info("the policy has been reloaded");
    for (const Connection& connection : connections_) {
      if (connection.get_session() != nullptr) connection.get_session()->step();
    }
    deps_.leases.wait_until_applied(std::exchange(changed_leases_, {}),
                                    callback_guard_.guard([this] { conclude_when_enforced(); }));
  };
  deps_.supervisor.adopt_policy(
      callback_guard_.guard([this](const ipc::ReloadImpacts& applied) { handle_impacts(applied.impacts); }),
      callback_guard_.guard(adopted));
}

// Waits until the workers have released the compartments of the sessions that were ended.
void Reloader::conclude_when_enforced() {
  std::set<uid_t> uids;
  for (const auto& [session, impact] : outcome_.impacts) {
    if (impact.ends()) uids.insert(impact.record.uid);
  }
  if (uids.empty()) return conclude();
  const auto pending_count = std::make_shared<size_t>(uids.size());
  for (const uid_t uid : uids) {
    deps_.supervisor.synchronize(uid, callback_guard_.guard([this, pending_count](const auto&) {
      if (--*pending_count == 0) conclude();
    }));
  }
}

// Until the kernel has the new places and peers, it gets only the clearance that both policies give.
void Reloader::follow_principal(CompartmentTracker& instance) {
  const Identity& who = instance.identity();
  const Principal& before = *who.principal;
  instance.follow_policy();
  if (deps_.leases.renew_lease(instance.id(), false)) changed_leases_.insert(instance.id());
  const Principal& now = *who.principal;
  const Label lost = before.clearance - deps_.conversations.clearance(who.conversation, now);
  if (!(instance.label() & lost).empty()) {
    note(who, true, "it holds data for which its principal is no longer cleared");
  } else if (before.clearance != now.clearance || before.privilege != now.privilege || before.view != now.view) {
    note(who, false, "its principal has changed");
  }
}

void Reloader::handle_impacts(const std::vector<ipc::ReloadImpact>& impacts) {
  deps_.trackers.collect_all_flows();
  for (const ipc::ReloadImpact& impact : impacts) {
    const CompartmentTracker* instance = deps_.trackers.find(impact.compartment);
    if (instance == nullptr ||
        (impact.outcome == ipc::ReloadImpact::Outcome::ends_if_opened && !instance->may_have_opened(impact.path)))
      continue;
    note(instance->identity(), impact.outcome != ipc::ReloadImpact::Outcome::renewed, impact.reason);
  }
  end_sessions();
}

void Reloader::note(const Identity& who, bool ends, const std::string& reason) {
  const auto [entry, is_new] = outcome_.impacts.try_emplace(who.session);
  if (!is_new && (entry->second.ends() || !ends)) return;
  Record& record = entry->second.record = who.record(RecordKind::reload);
  record.compartment = static_cast<uint64_t>(who.session);
  record.operation = ends ? "end" : "renew";
  record.reason = reason;
}

void Reloader::end_sessions() {
  for (Connection& connection : connections_) {
    if (connection.get_session() == nullptr) continue;
    const auto impact = outcome_.impacts.find(connection.get_session()->identity().session);
    if (impact == outcome_.impacts.end() || !impact->second.ends()) continue;
    connection.end_session("a reload of the policy has ended the server: " + impact->second.record.reason +
                           ". Start it anew");
  }
}

// The faults may quote the policy, so the audit is told only that there were some.
void Reloader::refuse(const std::string& failure) {
  Record record = reload_record();
  record.refused = true;
  record.reason = "not-loaded";
  deps_.audit.append(std::move(record));
  spdlog::error("the policy has not been reloaded: {}", failure);
  outcome_.failure = failure;
  conclude();
}

void Reloader::conclude() {
  const Outcome outcome = std::exchange(outcome_, {});
  for (const auto& [session, impact] : outcome.impacts) deps_.audit.append(impact.record);
  waiting_.front().done(outcome);
  waiting_.pop_front();
  if (!waiting_.empty()) read();
}

void handle_policy_reload(const ControlRequest& request, const Policy& policy, Reloader& reloader) {
  Connection& connection = request.connection;
  const auto send_outcome = [&connection, &policy](const Reloader::Outcome& outcome) {
    if (!outcome.failure.empty())
      throw Error("the policy has not been reloaded, and the old one stays in force:\n" + outcome.failure);
    nlohmann::json response{{"policy", printable(policy.file)},
                            {"warnings", policy.warnings},
                            {"ended", nlohmann::json::array()},
                            {"renewed", nlohmann::json::array()}};
    for (const auto& [session, impact] : outcome.impacts) {
      const Record& record = impact.record;
      response[impact.ends() ? "ended" : "renewed"].push_back({{"uid", record.uid},
                                                               {"conversation", record.conversation},
                                                               {"principal", record.principal},
                                                               {"server", record.server},
                                                               {"reason", record.reason}});
    }
    connection.send_response(response);
    connection.finish(0);
  };
  reloader.reload(connection.copy_socket(), connection.guard(send_outcome));
}

}  // namespace papc
