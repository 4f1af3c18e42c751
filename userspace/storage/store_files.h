// The files of the store directory.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

namespace papc {

// The order is that of the manifest's lines.
enum class StoreFile : uint8_t { labels, vault, audit, hash_key, audit_key, journal, manifest };

inline constexpr std::array store_file_names{"labels.db", "vault.db",      "audit.db", "hash.key",
                                             "audit.key", "audit.journal", "manifest"};
inline constexpr std::array store_databases{StoreFile::labels, StoreFile::vault, StoreFile::audit};
inline constexpr std::array store_keys{StoreFile::hash_key, StoreFile::audit_key};

// The databases' user_version. Format 2 adds the table `checksums` and optional fields of audit records.
inline constexpr int database_format = 2;

// Exists while the manifest is being created. Only then may the databases have checksums and no manifest.
inline constexpr const char* pending_manifest_name = "manifest.new";

inline const char* get_name(StoreFile file) { return store_file_names.at(std::to_underlying(file)); }
inline std::string get_path(const std::string& directory, StoreFile file) { return directory + "/" + get_name(file); }

}  // namespace papc
