#pragma once

#include <gmock/gmock.h>

#include <future>
#include <ranges>

#include "../storage/scratch.h"
#include "audit/store.h"
#include "audit/verifier.h"

namespace papc {

// A test with a store of its own.
class Audited : public InScratch {
 protected:
  void SetUp() override {
    InScratch::SetUp();
    restart();
  }
  void TearDown() override {
    store_.reset();
    InScratch::TearDown();
  }

  void restart() { store_.emplace(directory_); }
  int64_t add(const Record& record) { return store_->append(record); }

  template <typename Query>
  auto ask(Query query) {
    using Task = std::packaged_task<std::invoke_result_t<Query, AuditReader&>(AuditReader&)>;
    const auto task = std::make_shared<Task>(std::move(query));
    auto result = task->get_future();
    store_->read([task](AuditReader& reader) { (*task)(reader); });
    return result.get();
  }

  void save() {
    ask([](AuditReader&) {});
  }

  std::vector<AuditEntry> log(const AuditFilter& filter = {}, const Viewer& viewer = {}, int64_t after = 0) {
    return ask([&](AuditReader& reader) {
      std::vector<AuditEntry> entries;
      for (const int64_t last = reader.extent().head.id; after < last;) {
        AuditPage page = reader.page(filter, viewer, after, last);
        entries.append_range(page.entries | std::views::as_rvalue);
        after = page.cursor;
      }
      return entries;
    });
  }

  std::vector<int64_t> ids(const AuditFilter& filter = {}, const Viewer& viewer = {}, int64_t after = 0) {
    std::vector<int64_t> found;
    for (const AuditEntry& entry : log(filter, viewer, after)) found.push_back(entry.record.id);
    return found;
  }

  Verification verify(const std::optional<Link>& head = {}) {
    Verifier verifier(head);
    for (bool more = true; more;) more = ask([&](AuditReader& reader) { return verifier.step(reader); });
    return verifier.result();
  }

  // Changes the database as someone with no key could.
  void tamper(const std::string& sql) {
    save();
    open_audit(directory_).execute(sql);
  }

  std::optional<AuditStore> store_;
};

}  // namespace papc
