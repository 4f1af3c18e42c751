// Where an export stopped, and whether the audit still goes on from there.
#pragma once

#include "base/fd.h"
#include "report/entry.h"

namespace papc::report {

struct Position {
  int64_t id = 0;
  std::string time;  // tells this audit's record from another's with the same id. Empty if a person gave the id
};

// Held by one export at a time, since two would both print the same records.
class CursorFile {
 public:
  explicit CursorFile(std::string path);

  // The start of the audit, if there is no file yet.
  Position read() const;
  void write(const Position& position) const;

 private:
  std::string path_;
  Fd lock_;
};

// `first` is the caller's first record at or after `position`, if there is one. Returns a warning if records may have
// been missed, or else "". Throws if the position is from another audit.
std::string check_continuity(const Position& position, const Entry* first, bool sees_every_record);

}  // namespace papc::report
