// Scans a long line for items on the worker, while the loop reads the rest of it and serves other connections.
// It also computes the hash that the audit record will need.
#pragma once

#include <optional>

#include "base/callback_guard.h"
#include "base/loop.h"
#include "base/worker.h"
#include "mediation/detector.h"
#include "storage/keyed_hash.h"

namespace papc {

class LineScan {
 public:
  // `on_done` runs on the loop when consume_result() has a result.
  LineScan(Loop& loop, Worker& worker, const KeyedHash& keyed_hash, Event::Callback on_done);

  void restart(const Detector& detector);
  // `start` is the whole line so far. Its bytes must not move until pause().
  void advance(std::string_view start) { publish({.text = start}); }
  // `payload` is the part of `line` to hash, if the line holds an item or `hashes_always` is true.
  void finish(std::string_view line, std::string_view payload, bool hashes_always) {
    publish({line, true, payload, hashes_always});
  }
  std::optional<Scanned> consume_result();
  void pause() { task_.pause(); }
  // Frees the scan's memory. No scan may be in progress.
  void shrink();

 private:
  struct Input {
    std::string_view text;
    bool is_whole = false;
    std::string_view payload;
    bool hashes_always = false;
  };

  void publish(Input input);
  bool step();
  // These process one chunk, and return true if more input remains.
  bool scan_chunk(const Input& input);
  bool hash_chunk(std::string_view payload);

  // Only the worker thread accesses these, unless the task is paused.
  std::optional<Detector> detector_;
  EarlyScan scan_;
  std::optional<size_t> scanned_;  // none once the scan has ended or failed
  Scanned found_;
  std::optional<IncrementalHash> hash_;  // set while the payload is being hashed
  size_t hashed_size_ = 0;

  std::mutex mutex_;
  Input input_;
  std::optional<Scanned> result_;

  const KeyedHash& keyed_hash_;
  Loop& loop_;
  CallbackGuard callback_guard_;
  Event::Callback on_done_;
  Worker::Task task_;
};

}  // namespace papc
