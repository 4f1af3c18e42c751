#include "report/prov.h"

#include <cctype>

namespace papc::report {
namespace {

// Fit for a URI, and for the local part of a qualified name, which may not end in a dot.
std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '/' || c == '_' || c == '-' || (c == '.' && &c != &text.back());
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string id_of(std::string_view sort, std::string_view name) {
  return fmt::format("audit:{}/{}", sort, percent_encoded(name));
}

std::string record_id(int64_t id) { return id_of("record", std::to_string(id)); }

JsonObject described(const std::string& type, const std::string& label) {
  return JsonObject().add("prov:type", JsonObject().add("$", type).add("type", "xsd:QName")).add("prov:label", label);
}

}  // namespace

ProvDocument::ProvDocument(const std::string& host) {
  sections_["prefix"].add("papc", "urn:papc:term:").add("audit", "urn:papc:host:" + percent_encoded(host) + ":");
}

void ProvDocument::add(const Entry& entry) {
  const std::string activity = record_id(entry.id);
  JsonObject attributes = described("papc:" + entry.kind, summary_of(entry)).add("prov:startTime", entry.time);
  for_each_field(entry,
                 [&](const char* key, const auto& value) { attributes.add_if_set(std::string("papc:") + key, value); });
  sections_["activity"].add(activity, attributes);

  std::unordered_set<int64_t> informants;
  for (const auto* ids : {&entry.calls, &entry.parents}) {
    for (const int64_t id : *ids) {
      if (informants.insert(id).second)
        relate("wasInformedBy", JsonObject().add("prov:informed", activity).add("prov:informant", record_id(id)));
    }
  }
  add_agents(entry, activity);
  // A refused flow used and made nothing. Objects whose names are withheld cannot be told apart.
  if (entry.kind == "flow" && entry.verdict == "allowed" && entry.object != "(withheld)") add_object(entry, activity);
}

void ProvDocument::add_agents(const Entry& entry, const std::string& activity) {
  std::string responsible;
  const auto act_as = [&](const std::string& agent, const std::string& type, const std::string& name) {
    if (declare("agent", agent, described(type, name)) && !responsible.empty())
      relate("actedOnBehalfOf", JsonObject().add("prov:delegate", agent).add("prov:responsible", responsible));
    responsible = agent;
  };
  const std::string user = std::to_string(entry.uid);
  act_as(id_of("user", user), "papc:user", "user " + user);
  if (!entry.principal.empty())
    act_as(responsible + "/" + percent_encoded(entry.principal), "papc:principal", entry.principal);
  if (!entry.principal.empty() && !entry.server.empty())
    act_as(responsible + "/" + percent_encoded(entry.server), "prov:SoftwareAgent", entry.server);
  relate("wasAssociatedWith", JsonObject().add("prov:activity", activity).add("prov:agent", responsible));
}

std::string ProvDocument::declare_object(const std::string& sort, const std::string& name, const Names& label) {
  std::string object = id_of(sort, name);
  if (declare("entity", object, described("papc:" + sort, name))) {
    for (const std::string& owner : label) {
      declare("agent", id_of("owner", owner), described("papc:owner", owner));
      relate("wasAttributedTo", JsonObject().add("prov:entity", object).add("prov:agent", id_of("owner", owner)));
    }
  }
  return object;
}

std::string ProvDocument::get_latest_version(const std::string& object) const {
  const auto version = latest_version_.find(object);
  return version == latest_version_.end() ? object : version->second;
}

Names ProvDocument::find_source_versions(const Entry& entry, const std::string& object) {
  if (entry.source.empty()) return {};
  const std::string source = declare_object("file", entry.source, entry.source_label);
  Names versions{get_latest_version(source)};
  if (entry.operation != "rename") return versions;
  // An exchange is recorded as a rename and its reverse, and cannot be told from two such renames. In an exchange,
  // the second record moves the version that the first one replaced.
  Rename& previous = last_renames_[entry.compartment];
  if (previous.source == object && previous.destination == source && previous.pid == entry.pid)
    versions.push_back(previous.replaced_version);
  previous = {entry.pid, source, object, get_latest_version(object)};
  return versions;
}

void ProvDocument::add_object(const Entry& entry, const std::string& activity) {
  const std::string object = declare_object(is_network_flow(entry) ? "peer" : "file", entry.object, entry.object_label);
  const Names inputs = reads_object(entry) ? Names{get_latest_version(object)} : find_source_versions(entry, object);
  for (const std::string& input : inputs)
    relate("used", JsonObject().add("prov:activity", activity).add("prov:entity", input));
  if (!writes_object(entry)) return;
  // PROV lets an entity be generated only once, so each change makes a version.
  const std::string& version = latest_version_[object] = id_of("version", std::to_string(entry.id));
  sections_["entity"].add(version, described("papc:version", entry.object).add_if_set("papc:label", entry.label));
  relate("wasGeneratedBy", JsonObject().add("prov:entity", version).add("prov:activity", activity));
  relate("specializationOf", JsonObject().add("prov:specificEntity", version).add("prov:generalEntity", object));
  if (entry.source.empty()) return;
  for (const std::string& input : inputs) {
    relate(
        "wasDerivedFrom",
        JsonObject().add("prov:generatedEntity", version).add("prov:usedEntity", input).add("prov:activity", activity));
  }
}

bool ProvDocument::declare(const char* section, const std::string& id, const JsonObject& attributes) {
  const bool is_new = declared_.insert(id).second;
  if (is_new) sections_[section].add(id, attributes);
  return is_new;
}

void ProvDocument::relate(const char* section, const JsonObject& ends) {
  sections_[section].add(fmt::format("_:r{}", ++relations_), ends);
}

std::string ProvDocument::text() const {
  JsonObject document;
  for (const auto& [name, members] : sections_) document.add(name, members);
  return to_json(document) + "\n";
}

}  // namespace papc::report
