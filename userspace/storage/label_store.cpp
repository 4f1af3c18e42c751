#include "storage/label_store.h"

#include "storage/checksums.h"

namespace papc {
namespace {

constexpr const char* labels_schema = R"(
  CREATE TABLE labels (
    uid INTEGER NOT NULL, conversation TEXT NOT NULL, owner TEXT NOT NULL, source TEXT NOT NULL,
    PRIMARY KEY (uid, conversation, owner));
  CREATE TABLE terms (
    uid INTEGER NOT NULL, conversation TEXT NOT NULL, owner TEXT NOT NULL, cause TEXT NOT NULL, since INTEGER NOT NULL,
    until INTEGER NOT NULL, PRIMARY KEY (uid, conversation, owner));
)";

}  // namespace

Database open_labels(const std::string& directory) {
  return {get_path(directory, StoreFile::labels), database_format, labels_schema};
}

LabelStore::LabelStore(const std::string& directory) : database_(open_labels(directory)) {
  database_.execute("PRAGMA synchronous = FULL");
  track_changes(database_, directory, StoreFile::labels);
}

std::map<ConversationKey, Sources> LabelStore::load() {
  std::map<ConversationKey, Sources> labels;
  for (Statement row = database_.prepare("SELECT uid, conversation, owner, source FROM labels"); row.step();) {
    labels[{static_cast<uint32_t>(row.integer(0)), row.text(1)}][row.text(2)] = row.text(3);
  }
  return labels;
}

void LabelStore::add(const ConversationKey& key, const Sources& sources) {
  Statement insert = database_.prepare("INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?)");
  database_.transaction([&] {
    for (const auto& [owner, source] : sources) insert.with(key.uid, key.name, owner, source).step();
  });
}

std::multimap<ConversationKey, LeaseTerm> LabelStore::load_terms() {
  std::multimap<ConversationKey, LeaseTerm> terms;
  for (Statement row = database_.prepare("SELECT * FROM terms"); row.step();) {
    terms.insert({{static_cast<uint32_t>(row.integer(0)), row.text(1)},
                  {row.text(2), row.text(3), row.integer(4), row.integer(5)}});
  }
  return terms;
}

void LabelStore::set_term(const ConversationKey& key, const LeaseTerm& term) {
  database_.prepare("INSERT OR REPLACE INTO terms VALUES (?, ?, ?, ?, ?, ?)")
      .with(int64_t{key.uid}, key.name, term.owner, term.cause, term.since, term.until)
      .step();
}

void LabelStore::remove_term(const ConversationKey& key, const std::string& owner) {
  database_.prepare("DELETE FROM terms WHERE uid = ? AND conversation = ? AND owner = ?")
      .with(int64_t{key.uid}, key.name, owner)
      .step();
}

void LabelStore::clear(const ConversationKey& key) {
  database_.transaction([&] {
    for (const std::string table : {"labels", "terms"}) {
      database_.prepare("DELETE FROM " + table + " WHERE uid = ? AND conversation = ?")
          .with(int64_t{key.uid}, key.name)
          .step();
    }
  });
}

}  // namespace papc
