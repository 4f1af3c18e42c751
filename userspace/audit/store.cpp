#include "audit/store.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <ranges>

#include "base/error.h"

namespace papc {
namespace {

using namespace std::chrono_literals;

constexpr size_t longest_text = 4096;
constexpr uint64_t hurry_at = Journal::capacity / 16;
constexpr auto batch_wait = 200ms;
constexpr auto expiry_interval = 1min;
constexpr int64_t retired_at_once = 4096;

int64_t now() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

// A call that cannot be recorded is not passed on, and that is a decision too.
void refuse_for_room(Record& call) {
  call.refused = true;
  call.reason = "no-room";
  if (!call.action.empty()) call.action = "block";
  call.would.clear();
  call.exposed.clear();
  call.cost = 0;
}

Journal open_journal(const std::string& directory, const Extent& extent) {
  return {directory + "/audit.journal", extent.journal_position, extent.head.id + 1};
}

}  // namespace

Fd lock_store(const std::string& directory) {
  Fd lock = open_file(directory + "/audit.journal", O_RDWR | O_CREAT, 0600);
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  for (; flock(lock.get(), LOCK_EX | LOCK_NB) != 0; std::this_thread::sleep_for(10ms)) {
    if (errno != EWOULDBLOCK) fail("lock the audit");
    if (std::chrono::steady_clock::now() > deadline)
      throw Error("another process is still writing the audit", "End the earlier daemon's papc-mediator");
  }
  return lock;
}

AuditStore::AuditStore(const std::string& directory)
    : lock_(lock_store(directory)),
      archive_(directory),
      reader_(directory),
      journal_(open_journal(directory, archive_.extent())),
      writing_([this] { keep_saving(); }),
      reading_([this] { keep_reading(); }) {}

AuditStore::~AuditStore() {
  admission_.record_gaps(now());
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_writer_.notify_one();
  wake_reader_.notify_one();
  writing_.join();
  reading_.join();
}

void AuditStore::retain(const Retention& retention) {
  const std::lock_guard lock(mutex_);
  retention_ = retention;
  may_retire_ = true;
  wake_writer_.notify_one();
}

void AuditStore::set_user_share(double fraction) { archive_.set_user_share(fraction); }

int64_t AuditStore::append(Record record) {
  record.time = now();
  for (std::string* text : {&record.operation, &record.object, &record.source, &record.recipient, &record.target}) {
    if (text->size() > longest_text) text->resize(longest_text);
  }
  const uint64_t before = journal_.backlog();
  admission_.record_gaps(record.time);
  const bool admitted = admission_.admit(record);
  bool kept = admitted;
  if (!admitted && record.kind == RecordKind::call && !record.refused) {
    refuse_for_room(record);
    kept = admission_.admit(record);
  }
  tally_.add(record, kept);
  if (!kept) admission_.note_lost(record);
  if (idle_ || (before < hurry_at && journal_.backlog() >= hurry_at)) {
    const std::lock_guard lock(mutex_);
    idle_ = false;
    wake_writer_.notify_one();
  }
  return admitted ? record.id : 0;
}

std::string AuditStore::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void AuditStore::read(Query query) {
  admission_.record_gaps(now());
  const std::lock_guard lock(mutex_);
  awaiting_save_.push_back(std::move(query));
  wake_writer_.notify_one();
}

void AuditStore::read_saved(Query query) {
  const std::lock_guard lock(mutex_);
  queries_.push_back(std::move(query));
  wake_reader_.notify_one();
}

void AuditStore::keep_saving() {
  std::unique_lock lock(mutex_);
  for (bool last = false; !last;) {
    const auto urgent = [&] { return stopping_ || may_retire_ || !awaiting_save_.empty(); };
    idle_ = true;
    wake_writer_.wait_for(lock, expiry_interval, [&] { return urgent() || journal_.backlog() > 0; });
    idle_ = false;
    wake_writer_.wait_for(lock, batch_wait,
                          [&] { return urgent() || (journal_.backlog() >= hurry_at && failure_.empty()); });
    last = stopping_;
    may_retire_ = false;
    auto waiting = std::exchange(awaiting_save_, {});
    const Retention retention = retention_;
    lock.unlock();
    std::string failure;
    bool more_to_retire = false;
    try {
      more_to_retire = save(retention);
    } catch (const Error& error) {
      failure = error.what();
    }
    lock.lock();
    if (failure != failure_)
      failure.empty() ? spdlog::info("the audit is being saved again") : spdlog::error("{}", failure);
    failure_ = failure;
    may_retire_ |= more_to_retire;
    if (!waiting.empty()) wake_reader_.notify_one();
    queries_.append_range(waiting | std::views::as_rvalue);
  }
}

// Saves all that the journal holds now. Retiring goes in steps between batches, so a large cut holds none of them up.
bool AuditStore::save(const Retention& retention) {
  const uint64_t end = journal_.end();
  bool more_to_retire = false;
  do {
    int64_t saved = 0;
    try {
      if (journal_.start() < end) saved = archive_.save(journal_);
    } catch (const Error&) {
      archive_.retire(retention, retired_at_once);  // on a full disk, this may be what makes room
      throw;
    }
    more_to_retire = archive_.retire(retention, saved + retired_at_once);
  } while (journal_.start() < end);
  saved_bytes_ = archive_.bytes();
  return more_to_retire;
}

void AuditStore::keep_reading() {
  for (;;) {
    std::unique_lock lock(mutex_);
    wake_reader_.wait(lock, [&] { return stopping_ || !queries_.empty(); });
    if (stopping_) return;
    const Query query = std::move(queries_.front());
    queries_.pop_front();
    lock.unlock();
    query(reader_);
  }
}

}  // namespace papc
