// Finds missing, corrupt, outdated and foreign files in a store directory, and changes none of them.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "storage/manifest.h"

namespace papc {

struct FileStatus {
  std::string problem;      // follows the file's name, as in "is missing". Empty if there is none
  bool is_absent = false;   // it holds nothing that can be read
  bool is_foreign = false;  // it belongs to another store

  // Of a database.
  bool has_rows = false;
  std::optional<ManifestEntry> entry;     // none in format 1
  std::set<std::string> verified_tables;  // those whose rows are as they were committed

  bool is_damaged() const { return !problem.empty(); }
  bool is_salvageable() const { return !is_absent && !is_foreign; }
};

struct StoreStatus {
  std::array<FileStatus, store_file_names.size()> files;
  std::optional<Manifest> manifest;  // none if it is damaged, or has not been created yet
  bool has_newer_format = false;

  auto& operator[](this auto& self, StoreFile file) { return self.files.at(std::to_underlying(file)); }
  bool is_damaged() const;
};

enum class InspectionDepth : uint8_t {
  startup,  // does not verify the audit's hash chain, nor read all of a vault or audit over 64 MiB
  full,
};

// `was_initialized` is evidence from outside `directory` that it once held a complete store. Without it, absent files
// are no damage in a store that has no data, since its creation may have been interrupted.
// Throws if a file cannot be read for another cause than its content, such as a full disk.
StoreStatus inspect_store(const std::string& directory, bool was_initialized, InspectionDepth depth);

std::string read_key_fingerprint(const std::string& path);

}  // namespace papc
