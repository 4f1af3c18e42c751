#include "audit/admission.h"

namespace papc {
namespace {

constexpr uint64_t sixteenth = Journal::capacity / 16;
constexpr uint64_t flow_limit = 10 * sixteenth;
constexpr uint64_t max_reserve_bytes = 32 << 10;
constexpr uint64_t max_segment_bytes = 16 << 10;

// Calls stop before results do, so that a call that was let in can be answered.
uint64_t limit_of(RecordKind kind) {
  switch (kind) {
    case RecordKind::flow:
      return flow_limit;
    case RecordKind::call:
      return 12 * sixteenth;
    case RecordKind::result:
      return 13 * sixteenth;
    default:
      return 14 * sixteenth;
  }
}

}  // namespace

bool Admission::admit(Record& record) {
  if (append_within(record, limit_of(record.kind))) return true;
  if (!record.refused) return false;
  if (const auto user = users_.find(record.uid); user != users_.end()) {
    const auto used = user->second.reserve_bytes_used.find(record.compartment);
    if (used != user->second.reserve_bytes_used.end() && used->second >= max_reserve_bytes) return false;
  }
  const uint64_t position = journal_.end();
  if (!append_within(record, Journal::capacity)) return false;
  users_[record.uid].reserve_bytes_used[record.compartment] += journal_.end() - position;
  return true;
}

bool Admission::append_within(Record& record, uint64_t limit) {
  release_saved_segments();
  const auto user = users_.find(record.uid);
  const uint64_t unsaved_bytes = user == users_.end() ? 0 : user->second.unsaved_bytes;
  const uint64_t position = journal_.end();
  if (unsaved_bytes >= limit || !journal_.append(record, limit - unsaved_bytes)) return false;

  const uint64_t size = journal_.end() - position;
  users_[record.uid].unsaved_bytes += size;
  if (segments_.empty() || segments_.back().uid != record.uid || segments_.back().size >= max_segment_bytes)
    segments_.push_back({record.uid, 0, 0});
  segments_.back().size += size;
  segments_.back().end_position = journal_.end();
  return true;
}

void Admission::release_saved_segments() {
  for (; !segments_.empty() && segments_.front().end_position <= journal_.start(); segments_.pop_front()) {
    const Segment& segment = segments_.front();
    UserState& user = users_.at(segment.uid);
    user.unsaved_bytes -= segment.size;
    if (user.unsaved_bytes < flow_limit / 2) user.reserve_bytes_used.clear();
    if (user.unsaved_bytes == 0) users_.erase(segment.uid);
  }
}

void Admission::note_lost(const Record& record) {
  if (record.kind == RecordKind::flow || record.kind == RecordKind::gap) return;
  const Record first{.kind = RecordKind::gap,
                     .uid = record.uid,
                     .compartment = record.compartment,
                     .count = 0,
                     .conversation = record.conversation,
                     .principal = record.principal,
                     .server = record.server,
                     .operation = "records"};
  Record& gap = gaps_[record.uid].try_emplace(record.compartment, first).first->second;
  gap.label = record.label;
  ++gap.count;
}

void Admission::record_gaps(int64_t time) {
  for (auto user = gaps_.begin(); user != gaps_.end();) {
    auto& gaps = user->second;
    for (; !gaps.empty(); gaps.erase(gaps.begin())) {
      Record& gap = gaps.begin()->second;
      gap.time = time;
      if (!append_within(gap, flow_limit)) break;
    }
    user = gaps.empty() ? gaps_.erase(user) : std::next(user);
  }
}

}  // namespace papc
