// Quarantined payloads and their approvals. Labels are owner names, joined by commas.
#pragma once

#include <optional>
#include <vector>

#include "storage/label_store.h"

namespace papc {

struct QuarantineEntry {
  int64_t id = 0;
  int64_t time = 0;  // seconds since 1970
  int64_t expires = 0;
  ConversationKey conversation;
  std::string principal;
  std::string server;
  std::string tool;
  std::string target;
  std::string reason;
  std::string items;
  std::string label;     // of the payload
  std::string owners;    // who must approve
  std::string approved;  // those who have
  bool released = false;
  std::string hash;
};

class QuarantineStore {
 public:
  explicit QuarantineStore(Database& database) : database_(database) {}

  // Returns the id of the new entry or of an existing one with the same hash, or 0 if its user's quota is exhausted.
  int64_t add_entry(const QuarantineEntry& entry, std::string_view payload);
  std::vector<QuarantineEntry> list_entries();
  std::optional<QuarantineEntry> find_entry(int64_t id);
  std::optional<QuarantineEntry> find_entry(const std::string& hash);
  // Whether `uid` has a released entry that has not been retried.
  bool has_released(uint32_t uid);
  std::string read_payload(int64_t id);
  void set_approval(int64_t id, const std::string& approved, bool released);
  void remove_entry(int64_t id);
  // Returns the next expiry time, or 0 if no entry remains.
  int64_t remove_expired(int64_t now);

 private:
  template <typename... Values>
  std::vector<QuarantineEntry> select_entries(const std::string& condition, const Values&... values);

  Database& database_;
};

}  // namespace papc
