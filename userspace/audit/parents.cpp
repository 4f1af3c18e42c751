#include "audit/parents.h"

#include "audit/meaning.h"

namespace papc {

Parents::Parents(Database& database)
    : select_(database.prepare("SELECT id FROM latest WHERE key = ?")),
      replace_(database.prepare("INSERT INTO latest VALUES (?1, ?2) ON CONFLICT DO UPDATE SET id = ?2")),
      remove_(database.prepare("DELETE FROM latest WHERE key = ? AND id <= ?")) {}

int64_t Parents::latest(const std::string& key) {
  if (const auto found = changed_.find(key); found != changed_.end()) return found->second;
  const int64_t id = select_.with(Blob{key}).step() ? select_.integer(0) : 0;
  select_.reset();
  return id;
}

void Parents::fill(Record& record) {
  const auto prepend = [&parents = record.parents](int64_t id) {
    if (id == 0) return;
    std::erase(parents, id);
    parents.insert(parents.begin(), id);
  };
  if (is_read(record)) prepend(latest(object_key(record.object)));
  if (is_write(record)) changed_[object_key(record.object)] = record.id;
  if (record.kind == RecordKind::flow && !record.refused && record.operation == "remove")
    changed_[object_key(record.object)] = 0;
  if (record.conversation.empty()) return;
  const std::string conversation = conversation_key(record);
  prepend(latest(conversation));
  changed_[conversation] = record.kind == RecordKind::end ? 0 : record.id;
}

void Parents::save() {
  for (const auto& [key, id] : changed_)
    (id != 0 ? replace_.with(Blob{key}, id) : remove_.with(Blob{key}, INT64_MAX)).step();
}

void Parents::forget(const Record& record) {
  if (is_write(record)) remove_.with(Blob{object_key(record.object)}, record.id).step();
  remove_.with(Blob{conversation_key(record)}, record.id).step();
}

}  // namespace papc
