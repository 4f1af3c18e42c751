#include "report/ocsf.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "report/json_writer.h"

namespace papc::report {
namespace {

struct EventClass {
  int uid;  // its thousands are its category
  std::string_view name;
  std::string_view category;
  bool is_control;  // whether it takes the host and security_control profiles
};

constexpr EventClass base_event{0, "Base Event", "Uncategorized", false};
constexpr EventClass file_activity{1001, "File System Activity", "System Activity", true};
constexpr EventClass process_activity{1007, "Process Activity", "System Activity", true};
constexpr EventClass network_activity{4001, "Network Activity", "Network Activity", true};
constexpr EventClass api_activity{6003, "API Activity", "Application Activity", false};

// A member of one of the schema's enumerations.
struct Term {
  int id;
  std::string_view name;
};

constexpr int other = 99;

const EventClass& class_of(const Entry& entry) {
  if (entry.kind == "flow") return is_network_flow(entry) ? network_activity : file_activity;
  if (entry.kind == "launch" || entry.kind == "exit") return process_activity;
  return entry.kind == "raise" || entry.kind == "gap" || entry.kind == "recovery" ? base_event : api_activity;
}

Term activity_of(const Entry& entry) {
  constexpr std::array<std::pair<std::string_view, Term>, 15> activities{{
      {"create", {1, "Create"}},
      {"mkdir", {1, "Create"}},
      {"link", {1, "Create"}},
      {"read", {2, "Read"}},
      {"list", {2, "Read"}},
      {"readlink", {2, "Read"}},
      {"write", {3, "Update"}},
      {"remove", {4, "Delete"}},
      {"rename", {5, "Rename"}},
      {"change", {6, "Set Attributes"}},
      {"connect", {1, "Open"}},
      {"send", {6, "Traffic"}},
      {"receive", {6, "Traffic"}},
      {"listen", {7, "Listen"}},
      {"launch", {1, "Launch"}},
  }};
  if (entry.kind == "exit") return {2, "Terminate"};
  const std::string_view verb = entry.kind == "flow" ? entry.operation : entry.kind;
  const auto found = std::ranges::find(activities, verb, [](const auto& row) { return row.first; });
  return found == activities.end() ? Term{other, verb} : found->second;
}

Term severity_of(const Entry& entry) {
  const Outcome outcome = outcome_of(entry);
  if (outcome == Outcome::exposed) return {4, "High"};
  if (outcome == Outcome::refused || outcome == Outcome::quarantined || outcome == Outcome::observed ||
      entry.kind == "gap")
    return {3, "Medium"};
  return outcome == Outcome::released ? Term{2, "Low"} : Term{1, "Informational"};
}

void add_term(JsonObject& event, const std::string& key, Term term) {
  event.add(key + "_id", term.id).add(key, term.name);
}

JsonObject actor_of(const Entry& entry) {
  JsonObject actor;
  actor.add("user", JsonObject().add("uid", std::to_string(entry.uid)).add_if_set("name", entry.principal));
  if (!entry.conversation.empty()) actor.add("session", JsonObject().add("uid", entry.conversation));
  if (entry.pid != 0) actor.add("process", JsonObject().add("pid", entry.pid).add_if_set("name", entry.process));
  return actor.add_if_set("app_name", entry.server);
}

JsonObject file_of(const Entry& entry, const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  const bool is_folder = entry.operation == "list" || entry.operation == "mkdir";
  return JsonObject().add("name", name.empty() ? path : name).add("path", path).add("type_id", is_folder ? 2 : 0);
}

// The schema's `file` is what the activity acts on, and `file_result` is only for an allowed activity.
void add_files(JsonObject& event, const Entry& entry) {
  const bool has_old_name = entry.operation == "rename" && !entry.source.empty();
  event.add("file", file_of(entry, has_old_name ? entry.source : entry.object));
  if (has_old_name && entry.verdict == "allowed") event.add("file_result", file_of(entry, entry.object));
}

// A peer is "1.2.3.4:80", "[::1]:80" or a Unix socket's name.
JsonObject endpoint_of(std::string_view peer) {
  JsonObject endpoint = JsonObject().add("name", peer);
  const size_t colon = peer.rfind(':');
  if (colon == std::string_view::npos || peer.find_first_not_of("0123456789abcdef.:[]") != std::string_view::npos)
    return endpoint;
  const std::string_view ip = peer.starts_with('[') ? peer.substr(1, colon - 2) : peer.substr(0, colon);
  return endpoint.add("ip", ip).add("port", to_number(peer.substr(colon + 1)));
}

void add_api(JsonObject& event, const Entry& entry, const JsonObject& this_host) {
  const std::string operation = is_message(entry) ? entry.operation : entry.kind;
  const JsonObject service = JsonObject().add("name", is_message(entry) ? entry.server : "papc");
  event.add("api", JsonObject().add("operation", operation).add("service", service)).add("src_endpoint", this_host);
  std::vector<JsonObject> resources;
  for (const auto& [type, name] : {std::pair{"tool", &entry.object}, std::pair{"target", &entry.target},
                                   std::pair{"recipient", &entry.recipient}}) {
    if (!name->empty()) resources.push_back(JsonObject().add("type", type).add("name", *name));
  }
  if (!resources.empty()) event.add("resources", resources);
}

JsonObject metadata_of(const Entry& entry, const std::string& host, const EventClass& type) {
  const auto uid = [&](int64_t id) { return fmt::format("{}:{}", host, id); };
  JsonObject metadata;
  metadata.add("version", "1.3.0")
      .add("product", JsonObject().add("name", "papc").add("vendor_name", "papc").add("version", PAPC_VERSION))
      .add("uid", uid(entry.id))
      .add("original_time", entry.time);
  if (entry.kind == "call") metadata.add("correlation_uid", uid(entry.id));
  if (entry.kind != "call" && entry.calls.size() == 1) metadata.add("correlation_uid", uid(entry.calls.front()));
  if (type.is_control) metadata.add("profiles", Names{"host", "security_control"});
  return metadata;
}

}  // namespace

std::string ocsf_event(const Entry& entry, const std::string& host) {
  const EventClass& type = class_of(entry);
  const Term activity = activity_of(entry);
  const Outcome outcome = outcome_of(entry);
  const bool stopped = outcome == Outcome::refused || outcome == Outcome::quarantined;

  JsonObject event;
  event.add("time", milliseconds_of(entry))
      .add("message", summary_of(entry))
      .add("category_uid", type.uid / 1000)
      .add("category_name", type.category)
      .add("class_uid", type.uid)
      .add("class_name", type.name)
      .add("activity_id", activity.id)
      .add("activity_name", activity.name)
      .add("type_uid", type.uid * 100 + activity.id)
      .add("count", entry.count)
      .add("metadata", metadata_of(entry, host, type));
  add_term(event, "severity", severity_of(entry));
  add_term(event, "status", stopped ? Term{2, "Failure"} : Term{1, "Success"});
  event.add("status_code", name_of(outcome)).add_if_set("status_detail", entry.reason);

  const JsonObject this_host = JsonObject().add("name", host).add("hostname", host);
  if (type.is_control) {
    event.add("device", JsonObject(this_host).add("type_id", 0));
    add_term(event, "action", stopped ? Term{2, "Denied"} : Term{1, "Allowed"});
    add_term(event, "disposition", stopped ? Term{2, "Blocked"} : Term{1, "Allowed"});
  }
  if (&type != &base_event) event.add("actor", actor_of(entry));
  if (&type == &file_activity) add_files(event, entry);
  if (&type == &network_activity) event.add("src_endpoint", this_host).add("dst_endpoint", endpoint_of(entry.object));
  if (&type == &api_activity) add_api(event, entry, this_host);
  if (&type == &process_activity)
    event.add("process", JsonObject().add("uid", std::to_string(entry.compartment)).add("name", entry.server));

  // The schema has no place for labels, so the record goes along whole.
  JsonObject record;
  for_each_field(entry, [&](const char* key, const auto& value) { record.add_if_set(key, value); });
  return to_json(event.add("unmapped", record));
}

}  // namespace papc::report
