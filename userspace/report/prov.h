// Records as a W3C PROV-JSON document.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "report/entry.h"
#include "report/json_writer.h"

namespace papc::report {

class ProvDocument {
 public:
  explicit ProvDocument(const std::string& host);

  void add(const Entry& entry);
  std::string text() const;

 private:
  struct Rename {
    int64_t pid = 0;
    std::string source;
    std::string destination;
    std::string replaced_version;  // of `destination`
  };

  void add_agents(const Entry& entry, const std::string& activity);
  void add_object(const Entry& entry, const std::string& activity);
  // Returns the entity's id.
  std::string declare_object(const std::string& sort, const std::string& name, const Names& label);
  // Returns `object` itself if the document has no version of it.
  std::string get_latest_version(const std::string& object) const;
  // The entities whose content a rename or link gives to `object`.
  Names find_source_versions(const Entry& entry, const std::string& object);
  // Returns whether it was new.
  bool declare(const char* section, const std::string& id, const JsonObject& attributes);
  void relate(const char* section, const JsonObject& ends);

  std::map<std::string_view, JsonObject> sections_;
  std::unordered_set<std::string> declared_;
  std::unordered_map<std::string, std::string> latest_version_;
  std::unordered_map<uint64_t, Rename> last_renames_;  // by compartment
  uint64_t relations_ = 0;
};

}  // namespace papc::report
