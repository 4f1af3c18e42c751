// The request `metrics`. Every name and label value is papc's own.
#include <nlohmann/json.hpp>

#include "mediator/control/handlers.h"

namespace papc {
namespace {

using nlohmann::json;

json sample(uint64_t value, const std::map<std::string, std::string_view>& labels = {}) {
  return {{"labels", labels}, {"value", value}};
}

std::vector<json> samples_by(const char* label, const std::map<std::string, uint64_t>& counts) {
  std::vector<json> samples;
  samples.reserve(counts.size());
  for (const auto& [name, count] : counts) samples.push_back(sample(count, {{label, name}}));
  return samples;
}

std::vector<json> event_samples(const Tally& tally) {
  std::vector<json> samples;
  for (size_t kind = 0; kind < kind_names.size(); ++kind) {
    const auto [allowed, refused] = tally.events.at(kind);
    samples.push_back(sample(allowed, {{"kind", kind_names.at(kind)}, {"verdict", "allowed"}}));
    samples.push_back(sample(refused, {{"kind", kind_names.at(kind)}, {"verdict", "refused"}}));
  }
  return samples;
}

}  // namespace

void handle_metrics(const ControlRequest& request, EnforcementMode mode, const AuditStore& audit,
                    TrackerRegistry& trackers, const DaemonFacts& facts) {
  trackers.collect_all_flows();
  const Tally& tally = audit.tally();
  const auto family = [&](const std::string& name, const char* help, const std::vector<json>& samples) {
    request.connection.send_response({{"name", name},
                                      {"type", name.ends_with("_total") ? "counter" : "gauge"},
                                      {"help", help},
                                      {"samples", samples}});
  };
  const auto single = [&](const char* name, const char* help, uint64_t value) {
    family(name, help, std::vector(1, sample(value)));
  };
  family("papc_build_info", "The daemon's version and engine.",
         std::vector(1, sample(1, {{"version", PAPC_VERSION}, {"engine", facts.engine}})));
  single("papc_enforcing", "1 while the policy is enforced, and 0 under --observe.", mode.is_observing() ? 0 : 1);
  single("papc_compartments", "Running compartments.", trackers.get_all().size());
  family("papc_events_total", "Messages, flows and other events.", event_samples(tally));
  family("papc_refusals_total", "Refused events.", samples_by("reason", tally.refusals));
  family("papc_observed_total", "Events that enforcement would have refused or changed, and --observe let through.",
         samples_by("reason", tally.let_through));
  family("papc_decisions_total", "Mediated events.", samples_by("action", tally.actions));
  single("papc_audit_lost_total", "Flows and records that gaps stand for.", tally.lost);
  single("papc_audit_turned_away_total", "Times that the journal had no room for a record.", tally.turned_away);
  single("papc_audit_recording", "1 while the audit is being saved, else 0.", audit.failure().empty() ? 1 : 0);
  single("papc_audit_journal_bytes", "Size of the records that wait to be saved.", audit.unsaved_bytes());
  single("papc_audit_database_bytes", "Size of the saved audit.", audit.saved_bytes());
  request.connection.finish(0);
}

}  // namespace papc
