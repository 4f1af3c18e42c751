// The files that a conversation was shown with parts withheld, and so must not overwrite.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "mediator/session/dependencies.h"

namespace papc {

// The files that a text may have come from.
struct SourceFiles {
  std::set<std::string> paths;
  bool is_incomplete = false;  // others were read too

  void merge(const SourceFiles& other);
};

// The RedactionStore's entries for one conversation. The add functions throw if the store cannot be written.
class Redactions {
 public:
  // Keeps a reference to `conversation`, which changes when a session joins its project's.
  Redactions(RedactionStore& store, const KeyedHash& hash, const ConversationKey& conversation)
      : store_(store), hash_(hash), conversation_(conversation) {}

  void add_path(const std::string& path);
  // Adds the file's canonical path, its name and its identity, which survives hard links and renames.
  void add_file(const ipc::ResolvedPath& file);
  // For a redacted text whose file is not known.
  void add_unknown_file();

  // Queries the vault only after some conversation has gained an entry, so it is cheap enough for every call.
  bool has_entries();
  bool contains_path(const std::string& path) const;
  bool contains_identity(const ipc::ResolvedPath& file) const;
  // Compares the last component of `path` alone, in its normal form.
  bool contains_name(std::string_view path) const;
  bool contains_unknown_file() const;

 private:
  void add_key(const std::string& key);
  std::string make_name_key(std::string_view path) const;

  RedactionStore& store_;
  const KeyedHash& hash_;
  const ConversationKey& conversation_;
  std::string cached_name_;
  std::optional<uint64_t> cached_generation_;
  bool has_entries_ = false;
};

// Whether ipc::ResolvePath accepts `target`.
bool is_absolute_path(std::string_view target);
// The key of a file in the RedactionStore. A path may contain an item, so only its hash is stored.
std::string make_path_key(const KeyedHash& hash, const std::string& path);
// Whether any of `texts` contains what papc puts in place of an item or an instruction.
bool contains_placeholder(const Policy& policy, std::span<const std::string> texts);

}  // namespace papc
