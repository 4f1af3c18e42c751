// The manifest records the identity of each key and database, and each database's last commit. A file that is replaced
// or rolled back no longer matches it. An entry is written after the commit that it describes, so a crash can leave the
// manifest behind a database, and never ahead of it.
#pragma once

#include <expected>
#include <map>

#include "base/fd.h"
#include "storage/store_files.h"

namespace papc {

struct ManifestEntry {
  std::string identity;    // 32 hexadecimal digits: a key's fingerprint, or the store's id in a database
  int64_t generation = 0;  // the number of row changes so far
  int64_t key_sum = 0;     // see TrackedTable::key_expression
};

using Manifest = std::map<StoreFile, ManifestEntry>;

enum class ManifestError : uint8_t { corrupt, newer_format };

std::expected<Manifest, ManifestError> parse_manifest(std::string_view text);
std::string format_manifest(const Manifest& manifest);

// Updates one file's entry in place. Each entry has two lines, written alternately, so a torn write spoils only one.
class ManifestWriter {
 public:
  ManifestWriter(const std::string& directory, StoreFile file);

  // Logs a failure and continues, since the commit cannot be undone.
  void write_entry(const ManifestEntry& entry);

 private:
  Fd fd_;
  StoreFile file_;
  size_t next_slot_ = 0;
};

}  // namespace papc
