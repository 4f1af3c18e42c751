// Divides the journal's space among users and record kinds when it runs short: under a flood, or while the disk is
// full.
#pragma once

#include <deque>
#include <map>

#include "audit/journal.h"

namespace papc {

// A user's unsaved records count twice against each limit. So one user fills at most half of it, N users fill at most
// N / (N + 1) of it, and a user with few unsaved records always finds space.
class Admission {
 public:
  explicit Admission(Journal& journal) : journal_(journal) {}

  // Appends `record` if it is within the limit for its kind, or is a refusal within its compartment's reserve.
  bool admit(Record& record);

  // Counts a record that was not admitted, unless it is a flow or a gap, which its compartment counts.
  void note_lost(const Record& record);
  // Records a gap for each compartment that lost records, if its user has space again.
  void record_gaps(int64_t time);

 private:
  struct UserState {
    uint64_t unsaved_bytes = 0;
    std::map<uint64_t, uint64_t> reserve_bytes_used;  // by compartment, which is 0 for a refused launch
  };
  // Consecutive unsaved records of one user.
  struct Segment {
    uint32_t uid;
    uint64_t size;
    uint64_t end_position;
  };

  bool append_within(Record& record, uint64_t limit);
  void release_saved_segments();

  Journal& journal_;
  std::map<uint32_t, UserState> users_;  // only those with unsaved records
  std::deque<Segment> segments_;
  std::map<uint32_t, std::map<uint64_t, Record>> gaps_;  // by uid and compartment
};

}  // namespace papc
