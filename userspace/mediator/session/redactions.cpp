#include "mediator/session/redactions.h"

#include <algorithm>
#include <climits>
#include <filesystem>

#include "base/text.h"
#include "labeling/target_path.h"

namespace papc {
namespace {

constexpr std::string_view unknown_file_key = "unknown file";

// Counts the entries added in this process, for any conversation.
uint64_t redaction_generation = 0;

}  // namespace

void SourceFiles::merge(const SourceFiles& other) {
  paths.insert_range(other.paths);
  is_incomplete |= other.is_incomplete;
}

bool is_absolute_path(std::string_view target) { return target.starts_with('/') && target.size() < PATH_MAX; }

std::string make_path_key(const KeyedHash& hash, const std::string& path) {
  return hash(std::filesystem::path(path).lexically_normal().native());
}

bool contains_placeholder(const Policy& policy, std::span<const std::string> texts) {
  std::set<std::string_view> placeholders{"[an instruction was withheld]"};
  for (const Item& item : policy.items) placeholders.insert(item.abstraction);
  return std::ranges::any_of(texts, [&](const std::string& text) {
    return std::ranges::any_of(placeholders, [&](std::string_view placeholder) { return text.contains(placeholder); });
  });
}

// A name has no slash, so its key differs from that of every absolute path.
std::string Redactions::make_name_key(std::string_view path) const {
  const auto components = split(path, '/');
  return hash_("name " + normalize_file_name(components.empty() ? "" : components.back()));
}

void Redactions::add_key(const std::string& key) {
  store_.add_redaction(conversation_, key);
  ++redaction_generation;
}

void Redactions::add_path(const std::string& path) { add_key(make_path_key(hash_, path)); }

void Redactions::add_file(const ipc::ResolvedPath& file) {
  if (file.path.empty()) return;
  add_path(file.path);
  add_key(make_name_key(file.path));
  if (!file.file_identity.empty()) add_key(file.file_identity);
}

void Redactions::add_unknown_file() { add_key(std::string(unknown_file_key)); }

bool Redactions::has_entries() {
  if (cached_generation_ == redaction_generation && cached_name_ == conversation_.name) return has_entries_;
  has_entries_ = store_.has_redactions(conversation_);
  cached_generation_ = redaction_generation;
  cached_name_ = conversation_.name;
  return has_entries_;
}

bool Redactions::contains_path(const std::string& path) const {
  return store_.was_redacted(conversation_, make_path_key(hash_, path));
}

bool Redactions::contains_identity(const ipc::ResolvedPath& file) const {
  return !file.file_identity.empty() && store_.was_redacted(conversation_, file.file_identity);
}

bool Redactions::contains_name(std::string_view path) const {
  return store_.was_redacted(conversation_, make_name_key(path));
}

bool Redactions::contains_unknown_file() const {
  return store_.was_redacted(conversation_, std::string(unknown_file_key));
}

}  // namespace papc
