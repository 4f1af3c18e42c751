#include "audit/label_recovery.h"

#include <fmt/core.h>

#include <algorithm>

#include "audit/meaning.h"
#include "base/text.h"
#include "storage/checksums.h"
#include "storage/label_store.h"

namespace papc {
namespace {

constexpr int64_t nanoseconds_per_second = 1'000'000'000;

struct RecoveredConversation {
  Sources sources;
  std::map<std::string, LeaseTerm> terms;  // by LeaseTerm::owner
};

using RecoveredLabels = std::map<ConversationKey, RecoveredConversation>;

RecoveredLabels salvage_labels(const std::string& directory, const StoreStatus& status) {
  RecoveredLabels labels;
  const auto get_conversation = [&](const Row& row) -> RecoveredConversation& {
    return labels[{static_cast<uint32_t>(to_number(row[0])), row[1]}];
  };
  salvage_rows(directory, status, StoreFile::labels, "labels", [&](const Row& row) {
    if (row.size() == 4 && is_name(row[1]) && is_name(row[2])) get_conversation(row).sources[row[2]] = row[3];
  });
  salvage_rows(directory, status, StoreFile::labels, "terms", [&](const Row& row) {
    if (row.size() == 6 && is_name(row[1]))
      get_conversation(row).terms[row[2]] = {row[2], row[3], static_cast<int64_t>(to_number(row[4]))};
  });
  return labels;
}

void replay_record(const Record& record, RecoveredLabels& labels) {
  if (record.refused) return;
  if (record.kind == RecordKind::end) {
    labels.erase({record.uid, record.conversation});
  } else if (is_conversation_raise(record)) {
    for (const std::string_view owner : split(record.label, ',')) {
      labels[{record.uid, record.conversation}].sources.try_emplace(std::string(owner),
                                                                    fmt::format("audit record {}", record.id));
    }
  } else if (record.kind == RecordKind::lease) {
    auto& terms = labels[{record.uid, record.conversation}].terms;
    terms.erase(record.object_label);
    if (record.operation != "restore")
      terms[record.object_label] = {record.object_label, record.reason, record.time / nanoseconds_per_second};
  }
}

// Follows the key expressions in list_tracked_tables().
int64_t compute_key_sum(const RecoveredLabels& labels) {
  int64_t sum = 0;
  for (const auto& [key, conversation] : labels) {
    const std::string uid = std::to_string(key.uid);
    const auto add_row = [&](std::string_view table, std::string_view owner) {
      sum += compute_checksum(std::array<std::string_view, 4>{table, uid, key.name, owner});
    };
    for (const auto& [owner, source] : conversation.sources) add_row("labels", owner);
    for (const auto& [owner, term] : conversation.terms) add_row("terms", owner);
  }
  return sum;
}

RecoveredLabels unite_labels(RecoveredLabels labels, const RecoveredLabels& others) {
  for (const auto& [key, conversation] : others) {
    labels[key].sources.insert_range(conversation.sources);
    labels[key].terms.insert_range(conversation.terms);
  }
  return labels;
}

// The manifest does not cover a term's expiry, so a narrowing gets none and a grant is revoked.
std::string write_labels(const std::string& staging, const RecoveredLabels& labels) {
  LabelStore store(staging);
  int labelled_count = 0;
  int narrowing_count = 0;
  int grant_count = 0;
  for (const auto& [key, conversation] : labels) {
    store.add(key, conversation.sources);
    labelled_count += conversation.sources.empty() ? 0 : 1;
    for (const auto& [owner, term] : conversation.terms) {
      if (owner.empty()) store.set_term(key, term);
      ++(owner.empty() ? narrowing_count : grant_count);
    }
  }
  return fmt::format("labels.db: {} labelled conversation(s) and {} narrowing(s) restored, {} grant(s) revoked",
                     labelled_count, narrowing_count, grant_count);
}

}  // namespace

void rebuild_labels(const std::string& directory, const std::string& staging, const StoreStatus& status,
                    const AuditSalvage& audit, MaintenanceResult& result) {
  const RecoveredLabels salvaged = salvage_labels(directory, status);
  RecoveredLabels updated = salvaged;
  RecoveredLabels replayed;
  const auto replay = [&](const Record& record) {
    replay_record(record, updated);
    replay_record(record, replayed);
  };
  audit.visit_saved_records(replay);
  audit.visit_unsaved_records(replay);

  // The salvaged rows alone are no candidate: a manifest that is behind could match them, despite a later raise.
  for (const RecoveredLabels* candidate : {&updated, &replayed}) {
    if (!status.manifest || compute_key_sum(*candidate) != status.manifest->at(StoreFile::labels).key_sum) continue;
    result.actions.push_back(write_labels(staging, *candidate) + "; the manifest proves that none is missing");
    return;
  }
  result.actions.push_back(write_labels(staging, unite_labels(salvaged, replayed)));
  result.losses.emplace_back(
      "labels or narrowings may be missing, so a conversation that holds an owner's data may become clean");
}

}  // namespace papc
