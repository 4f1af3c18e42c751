#include <fmt/core.h>

#include "base/error.h"
#include "cli/requests.h"
#include "report/cursor.h"
#include "report/dot.h"
#include "report/ocsf.h"
#include "report/output.h"
#include "report/parse.h"
#include "report/prov.h"

namespace papc::cli {
namespace {

using namespace report;

// The most that is repeated if an export dies between its output and its cursor.
constexpr size_t batch_bytes = 1 << 20;

class Export {
 public:
  explicit Export(const ExportOptions& options) : format_(options.format), start_{options.after} {
    if (!options.cursor.empty()) start_ = cursor_.emplace(options.cursor).read();
    reached_ = start_;
  }

  // The last record exported is asked for again, to show that the audit still goes on from it.
  int64_t after() const { return std::max<int64_t>(start_.id - 1, 0); }

  void add(const nlohmann::json& record) {
    const Entry entry = parse_entry(record);
    // Retention may overtake a slow export too. Only root's ids have no other holes.
    if (!std::exchange(has_started_, true) || is_root_) warn_of_loss(&entry);
    if (entry.id <= start_.id) return;
    if (format_ == "jsonl") unsent_ += record.dump() + "\n";
    if (format_ == "ocsf") unsent_ += ocsf_event(entry, host_) + "\n";
    if (format_ == "prov") prov_.add(entry);
    if (format_ == "dot") graph_.add(entry);
    reached_ = {entry.id, entry.time};
    if (unsent_.size() >= batch_bytes) flush();
  }

  void finish() {
    if (!has_started_) warn_of_loss(nullptr);
    if (format_ == "prov") unsent_ = prov_.text();
    if (format_ == "dot") unsent_ = to_dot(graph_.finish());
    flush();
  }

 private:
  void warn_of_loss(const Entry* next) const {
    const std::string warning = check_continuity(reached_, next, is_root_);
    if (!warning.empty()) fmt::print(stderr, "papc: {}\n", warning);
  }

  void flush() {
    const std::string bytes = std::exchange(unsent_, {});
    if (cursor_) {
      deliver(STDOUT_FILENO, bytes);
      if (reached_.id != start_.id) cursor_->write(reached_);
    } else if (!write_all(STDOUT_FILENO, bytes)) {
      fail("write the output");
    }
  }

  std::string format_;
  std::string host_ = host_name();
  bool is_root_ = geteuid() == 0;
  std::optional<CursorFile> cursor_;
  Position start_;
  Position reached_;
  bool has_started_ = false;
  std::string unsent_;
  ProvDocument prov_{host_};
  GraphBuilder graph_;
};

}  // namespace

int audit_export(const Common& common, const ExportOptions& options) {
  Export job(options);
  const int status = ask({common.socket}, {{"command", "audit log"}, {"after", job.after()}},
                         [&](const nlohmann::json& record) { job.add(record); });
  if (status == 0) job.finish();
  return status;
}

}  // namespace papc::cli
