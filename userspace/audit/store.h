// The audit on disk. A record goes into the journal at once. One thread moves it into SQLite, and another answers
// queries. Apart from failure(), call this from one thread only.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "audit/admission.h"
#include "audit/archive.h"
#include "audit/reader.h"
#include "audit/tally.h"
#include "base/fd.h"

namespace papc {

// A mediator outlives a killed warden for as long as it takes to save, and two writers would fork the chain.
Fd lock_store(const std::string& directory);

class AuditStore {
 public:
  // Runs on the reading thread, in turn with others, so it should be short. It must not throw.
  using Query = std::function<void(AuditReader&)>;

  explicit AuditStore(const std::string& directory);
  AuditStore(const AuditStore&) = delete;
  AuditStore& operator=(const AuditStore&) = delete;
  ~AuditStore();

  // Until this is called, everything is kept.
  void retain(const Retention& retention);
  // Sets "limits.audit_share". Until this is called, the size limit removes the oldest records of any user.
  void set_user_share(double fraction);

  // Returns the record's id, or 0 if there is no room for it. Flows are rejected first. It never blocks.
  // A call that gets 0 must be refused, and is recorded as that.
  int64_t append(Record record);
  // Why records are not being saved, if they are not.
  std::string failure() const;

  // The query sees all that was appended before the call, unless there is a failure().
  void read(Query query);
  // The query sees what has been saved by the time that it runs.
  void read_saved(Query query);

  const Tally& tally() const { return tally_; }
  uint64_t unsaved_bytes() const { return journal_.backlog(); }
  uint64_t saved_bytes() const { return saved_bytes_; }

 private:
  void keep_saving();
  bool save(const Retention& retention);
  void keep_reading();

  Fd lock_;
  Archive archive_;
  AuditReader reader_;
  Journal journal_;
  Admission admission_{journal_};
  Tally tally_;
  std::atomic<uint64_t> saved_bytes_ = 0;
  std::atomic<bool> idle_ = false;

  mutable std::mutex mutex_;
  std::condition_variable wake_writer_;
  std::condition_variable wake_reader_;
  Retention retention_;
  std::deque<Query> awaiting_save_;
  std::deque<Query> queries_;
  std::string failure_;
  bool may_retire_ = false;
  bool stopping_ = false;

  std::thread writing_;
  std::thread reading_;
};

}  // namespace papc
