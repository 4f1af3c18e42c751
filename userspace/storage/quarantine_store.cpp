#include "storage/quarantine_store.h"

#include <ctime>

namespace papc {
namespace {

constexpr int64_t max_entry_count_per_user = 10'000;
constexpr int64_t max_payload_bytes_per_user = int64_t{1} << 30;

}  // namespace

template <typename... Values>
std::vector<QuarantineEntry> QuarantineStore::select_entries(const std::string& condition, const Values&... values) {
  Statement row = database_.prepare(
      "SELECT id, time, expires, uid, conversation, principal, server, tool, target, reason, items, label, owners, "
      "approved, released, hash FROM quarantine WHERE expires > ? " +
      condition + " ORDER BY id");
  std::vector<QuarantineEntry> entries;
  for (row.with(int64_t{time(nullptr)}, values...); row.step();) {
    entries.push_back({row.integer(0),
                       row.integer(1),
                       row.integer(2),
                       {static_cast<uint32_t>(row.integer(3)), row.text(4)},
                       row.text(5),
                       row.text(6),
                       row.text(7),
                       row.text(8),
                       row.text(9),
                       row.text(10),
                       row.text(11),
                       row.text(12),
                       row.text(13),
                       row.integer(14) != 0,
                       row.text(15)});
  }
  return entries;
}

int64_t QuarantineStore::add_entry(const QuarantineEntry& e, std::string_view payload) {
  if (const auto same = find_entry(e.hash)) return same->id;
  Statement used = database_.prepare("SELECT count(*), total(size) FROM quarantine WHERE uid = ?");
  used.with(int64_t{e.conversation.uid}).step();
  if (used.integer(0) >= max_entry_count_per_user || used.integer(1) + std::ssize(payload) > max_payload_bytes_per_user)
    return 0;
  used.reset();
  database_
      .prepare("INSERT OR REPLACE INTO quarantine VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '', 0, ?, ?, ?)")
      .with(e.time, e.expires, int64_t{e.conversation.uid}, e.conversation.name, e.principal, e.server, e.tool,
            e.target, e.reason, e.items, e.label, e.owners, e.hash, int64_t{std::ssize(payload)}, payload)
      .step();
  return find_entry(e.hash).value_or(QuarantineEntry{}).id;
}

std::vector<QuarantineEntry> QuarantineStore::list_entries() { return select_entries(""); }

std::optional<QuarantineEntry> QuarantineStore::find_entry(int64_t id) {
  const auto entries = select_entries("AND id = ?", id);
  return entries.empty() ? std::nullopt : std::optional(entries.front());
}

std::optional<QuarantineEntry> QuarantineStore::find_entry(const std::string& hash) {
  const auto entries = select_entries("AND hash = ?", hash);
  return entries.empty() ? std::nullopt : std::optional(entries.front());
}

bool QuarantineStore::has_released(uint32_t uid) {
  return database_.prepare("SELECT 1 FROM quarantine INDEXED BY quarantine_released WHERE uid = ? AND released")
      .with(int64_t{uid})
      .step();
}

std::string QuarantineStore::read_payload(int64_t id) {
  Statement row = database_.prepare("SELECT payload FROM quarantine WHERE id = ?");
  return row.with(id).step() ? row.text(0) : "";
}

void QuarantineStore::set_approval(int64_t id, const std::string& approved, bool released) {
  database_.prepare("UPDATE quarantine SET approved = ?, released = ? WHERE id = ?")
      .with(approved, int64_t{released}, id)
      .step();
}

// The write-ahead log would keep a copy of what is deleted.
void QuarantineStore::remove_entry(int64_t id) {
  database_.prepare("DELETE FROM quarantine WHERE id = ?").with(id).step();
  database_.execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

int64_t QuarantineStore::remove_expired(int64_t now) {
  if (database_.prepare("SELECT 1 FROM quarantine WHERE expires <= ?").with(now).step()) {
    database_.prepare("DELETE FROM quarantine WHERE expires <= ?").with(now).step();
    database_.execute("PRAGMA wal_checkpoint(TRUNCATE)");
  }
  Statement next = database_.prepare("SELECT min(expires) FROM quarantine");
  return next.step() ? next.integer(0) : 0;
}

}  // namespace papc
