#include "audit/maintenance.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <future>

#include "../storage/scratch.h"
#include "audit/store.h"
#include "audit/verifier.h"
#include "storage/vault.h"

namespace papc {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

// What a mediator holds open, and its two writes for each change.
struct OpenStore {
  explicit OpenStore(const std::string& directory) : labels(directory), vault(directory), audit(directory) {}

  void raise_conversation(const std::string& name) {
    labels.add({1, name}, {{"finance", "a file"}});
    audit.append(
        {.kind = RecordKind::raise, .uid = 1, .conversation = name, .label = "finance", .operation = "conversation"});
  }
  void set_term(const std::string& name, const std::string& owner) {
    audit.append({.kind = RecordKind::lease,
                  .uid = 1,
                  .conversation = name,
                  .object_label = owner,
                  .operation = owner.empty() ? "narrow" : "grant"});
    labels.set_term({1, name}, {.owner = owner, .until = INT32_MAX});
  }
  void end_conversation(const std::string& name) {
    audit.append({.kind = RecordKind::end, .uid = 1, .conversation = name});
    labels.clear({1, name});
  }
  Verification verify_audit() {
    std::promise<Verification> result;
    audit.read([&](AuditReader& reader) {
      Verifier verifier({});
      while (verifier.step(reader)) {
      }
      result.set_value(verifier.result());
    });
    return result.get_future().get();
  }
  std::vector<std::string> list_restricted_conversations() {
    std::vector<std::string> names;
    for (const auto& [key, sources] : labels.load()) names.push_back(key.name);
    for (const auto& [key, term] : labels.load_terms()) {
      if (term.owner.empty()) names.push_back(key.name);
    }
    return names;
  }

  LabelStore labels;
  Vault vault;
  AuditStore audit;
};

void overwrite_bytes(const std::string& path, std::streamoff offset, const std::string& bytes) {
  std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(offset) << bytes;
}

void replace_text(const std::string& path, const std::string& text, const std::string& replacement) {
  std::string bytes = read_file(path);
  ASSERT_TRUE(bytes.contains(text));
  for (size_t offset = 0; (offset = bytes.find(text, offset)) != std::string::npos;)
    bytes.replace(offset, text.size(), replacement);
  write_file(path, bytes);
}

// Runs `operation` in a child, and kills it as it enters its nth system call that syncs, renames or removes a file.
// Returns false if it finished first.
bool kill_at_system_call(int call_index, const std::function<void()>& operation) {
  const pid_t child = fork();
  if (child == 0) {
    ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
    std::ignore = raise(SIGSTOP);
    operation();
    _exit(0);
  }
  constexpr std::array<uint64_t, 8> counted_calls{SYS_fsync,  SYS_fdatasync, SYS_renameat, SYS_unlinkat, SYS_fallocate,
#ifdef SYS_rename
                                                  SYS_rename, SYS_unlink,    SYS_rmdir
#endif
  };
  int status = 0;
  waitpid(child, &status, 0);
  ptrace(PTRACE_SETOPTIONS, child, nullptr, PTRACE_O_TRACESYSGOOD);
  while (call_index >= 0) {
    ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
    waitpid(child, &status, 0);
    if (WIFEXITED(status)) return false;
    if (!WIFSTOPPED(status) || WSTOPSIG(status) != (SIGTRAP | 0x80)) throw Error("the operation crashed");
    __ptrace_syscall_info call{};
    ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY && std::ranges::contains(counted_calls, call.entry.nr)) --call_index;
  }
  kill(child, SIGKILL);
  waitpid(child, &status, 0);
  return true;
}

class MaintenanceTest : public InScratch {
 protected:
  void SetUp() override {
    directory_ = "/dev/shm/papc-XXXXXX";  // these tests make thousands of syncs
    InScratch::SetUp();
    store_ = directory_ + "/store";
    create_store(store_);
    OpenStore(store_).raise_conversation("first");
    copy_store(store_, directory_ + "/older");
    OpenStore store(store_);
    store.raise_conversation("ended");
    store.end_conversation("ended");
    store.set_term("narrowed", "");
    store.set_term("granted", "finance");
    store.vault.quarantine.set_approval(
        store.vault.quarantine.add_entry({.expires = INT32_MAX, .owners = "finance", .hash = "h"}, "payload"),
        "finance", true);
    store.vault.mailbox.add_message({.recipient = "writer", .label = "finance", .text = "letter"});
    store.raise_conversation("second");
    store.verify_audit();
    // While they are open, the files are as a kill leaves them.
    copy_store(store_, directory_ + "/killed");
  }

  static void create_store(const std::string& path) {
    fs::create_directory(path);
    ASSERT_THAT(prepare_store(path, false).problems, IsEmpty());
  }
  static void copy_store(const std::string& source, const std::string& destination) {
    fs::remove_all(destination);
    fs::copy(source, destination, fs::copy_options::recursive);
  }
  void restore_copy(const std::string& name) { copy_store(directory_ + "/" + name, store_); }
  void restore_file(const std::string& copy, const std::string& name) {
    fs::copy_file(directory_ + "/" + copy + "/" + name, store_ + "/" + name, fs::copy_options::overwrite_existing);
  }
  std::vector<std::string> list_refused_files() {
    std::vector<std::string> names;
    for (const StoreProblem& problem : prepare_store(store_, true).problems) names.push_back(problem.file);
    return names;
  }
  void expect_usable_store() {
    ASSERT_THAT(list_refused_files(), IsEmpty());
    {
      OpenStore store(store_);
      EXPECT_THAT(store.list_restricted_conversations(), ElementsAre("first", "second", "narrowed"));
      EXPECT_THAT(store.verify_audit().faults, IsEmpty());
    }
    EXPECT_THAT(check_store(store_, true).problems, IsEmpty());
  }
  std::vector<Record> read_records(RecordKind kind) {
    AuditReader reader(store_);
    std::vector<Record> records;
    for (const AuditEntry& entry : reader.page({}, {}, 0, reader.extent().head.id).entries) {
      if (entry.record.kind == kind) records.push_back(entry.record);
    }
    return records;
  }

  std::string store_;
};

using FileAndDamage = std::pair<std::string, std::string>;

class DamageTest : public MaintenanceTest, public testing::WithParamInterface<FileAndDamage> {
 protected:
  void apply_damage(const std::string& name, const std::string& damage) {
    const std::string path = store_ + "/" + name;
    if (damage.starts_with("log_")) restore_copy("killed");
    if (damage == "deleted" || damage == "directory") fs::remove(path);
    if (damage == "directory") fs::create_directory(path);
    if (damage == "emptied") fs::resize_file(path, 0);
    if (damage == "truncated") fs::resize_file(path, fs::file_size(path) / 2);
    if (damage == "header_corrupted") overwrite_bytes(path, 0, "garbage");
    if (damage == "page_corrupted") overwrite_bytes(path, 4096, std::string(4096, '\0'));
    if (damage == "older") restore_file("older", name);
    if (damage == "log_deleted") fs::remove(path + "-wal");
    if (damage == "log_truncated") fs::resize_file(path + "-wal", fs::file_size(path + "-wal") - 100);
    if (damage == "log_corrupted") overwrite_bytes(path + "-wal", 200, "garbage");
    if (damage != "foreign") return;
    create_store(directory_ + "/foreign");
    restore_file("foreign", name);
  }
};

std::vector<FileAndDamage> list_damage_cases() {
  std::vector<FileAndDamage> cases;
  for (const std::string name : store_file_names) {
    std::vector damages{"deleted", "emptied", "truncated", "directory"};
    if (name != "audit.journal") damages.append_range(std::array{"header_corrupted", "foreign"});
    if (name.ends_with(".db"))
      damages.append_range(std::array{"page_corrupted", "older", "log_deleted", "log_truncated", "log_corrupted"});
    for (const char* damage : damages) cases.emplace_back(name, damage);
  }
  return cases;
}

TEST_P(DamageTest, IsRefusedAndRecoveredWithEveryLabel) {
  const auto& [name, damage] = GetParam();
  apply_damage(name, damage);
  const std::string path = store_ + "/" + name;
  const bool is_file = fs::is_regular_file(path);
  const std::string damaged_bytes = is_file ? read_file(path) : "";
  ASSERT_THAT(list_refused_files(), ElementsAre(name));

  MaintenanceResult result = recover_store(store_, true, false);
  EXPECT_EQ(result.kept_directory.empty(), name == "manifest");
  if (result.kept_directory.empty()) {
    ASSERT_THAT(list_refused_files(), ElementsAre(name));
    result = recover_store(store_, true, true);
  }
  EXPECT_TRUE(!is_file || read_file(store_ + "/" + result.kept_directory + "/" + name) == damaged_bytes);
  expect_usable_store();
  EXPECT_THAT(read_records(RecordKind::recovery), Contains(testing::Field(&Record::object, name)));
}

INSTANTIATE_TEST_SUITE_P(, DamageTest, testing::ValuesIn(list_damage_cases()), [](const auto& test) {
  std::string name = test.param.first + "_" + test.param.second;
  std::ranges::replace(name, '.', '_');
  return name;
});

TEST_F(MaintenanceTest, AcceptsAKilledStoreABackupAndAManifestThatIsBehind) {
  expect_usable_store();
  restore_copy("killed");
  expect_usable_store();
  restore_copy("killed");
  restore_file("older", "manifest");
  expect_usable_store();
  // That start brought the manifest up to date.
  restore_file("older", "labels.db");
  EXPECT_THAT(list_refused_files(), ElementsAre("labels.db"));
  restore_copy("older");
  EXPECT_THAT(list_refused_files(), IsEmpty());
}

TEST_F(MaintenanceTest, AcceptsATornWriteOfAnyManifestLine) {
  const std::string manifest = read_file(store_ + "/manifest");
  for (size_t offset = manifest.find('\n') + 1; offset < manifest.size(); offset = manifest.find('\n', offset) + 1) {
    write_file(store_ + "/manifest", std::string(manifest).replace(offset + 60, 3, "999"));
    EXPECT_THAT(list_refused_files(), IsEmpty());
  }
}

TEST_F(MaintenanceTest, FindsAChangedValueInAValidDatabase) {
  replace_text(store_ + "/labels.db", "second", "sekond");
  replace_text(store_ + "/vault.db", "writer", "reader");
  EXPECT_THAT(list_refused_files(), ElementsAre("labels.db", "vault.db"));
  EXPECT_THAT(recover_store(store_, true, false).losses, IsEmpty());
  expect_usable_store();
  Vault vault(store_);
  EXPECT_THAT(vault.mailbox.list_messages("reader", 1), IsEmpty());
  EXPECT_EQ(vault.quarantine.read_payload(1), "payload");
}

TEST_F(MaintenanceTest, NeedsAcceptLossForALabelThatTheAuditLacks) {
  LabelStore(store_).add({1, "unrecorded"}, {{"finance", ""}});
  fs::remove(store_ + "/labels.db");
  EXPECT_EQ(recover_store(store_, true, false).losses.size(), 1);
  ASSERT_THAT(list_refused_files(), ElementsAre("labels.db"));
  recover_store(store_, true, true);
  expect_usable_store();
  EXPECT_THAT(read_records(RecordKind::recovery), Contains(testing::Field(&Record::operation, "accept-loss")));
}

TEST_F(MaintenanceTest, ProvesNothingFromAManifestThatIsBehindTheAudit) {
  restore_file("older", "manifest");
  restore_file("older", "labels.db");
  replace_text(store_ + "/labels.db", "a file", "a pile");
  EXPECT_EQ(recover_store(store_, true, false).losses.size(), 1);
  recover_store(store_, true, true);
  expect_usable_store();
}

TEST_F(MaintenanceTest, NeedsAcceptLossForARedactionThatIsLostOrUnreadable) {
  Vault(store_).redactions.add_redaction({1, "first"}, "path");
  copy_store(store_, directory_ + "/redacted");
  for (const char* name : {"/vault.db", "/hash.key"}) {
    restore_copy("redacted");
    fs::remove(store_ + name);
    const MaintenanceResult result = recover_store(store_, true, false);
    EXPECT_EQ(result.losses.size(), 1);
    EXPECT_EQ(result.kept_directory, "");
  }
}

TEST_F(MaintenanceTest, RevivesNoUsedApprovalAndNoGrant) {
  copy_store(store_, directory_ + "/approved");
  Vault(store_).quarantine.remove_entry(1);
  restore_file("approved", "vault.db");
  fs::remove(store_ + "/labels.db");
  recover_store(store_, true, false);
  OpenStore store(store_);
  EXPECT_FALSE(store.vault.quarantine.find_entry(1).value().released);
  EXPECT_EQ(store.vault.mailbox.list_messages("writer", 1).at(0).label, "finance");
  EXPECT_FALSE(store.labels.load_terms().contains({1, "granted"}));
}

TEST_F(MaintenanceTest, SalvagesTheRecordsAroundACorruptPageAndCountsTheRest) {
  constexpr int added_count = 2000;
  {
    AuditStore audit(store_);
    for (int index = 0; index < added_count; ++index) audit.append({.object = fmt::format("/file-{}", index)});
  }
  const Link old_head = AuditReader(store_).extent().head;
  const auto offset = static_cast<std::streamoff>(read_file(store_ + "/audit.db").rfind("/file-1000"));
  overwrite_bytes(store_ + "/audit.db", offset / 4096 * 4096, std::string(4096, '\0'));
  recover_store(store_, true, false);
  expect_usable_store();

  AuditReader reader(store_);
  int64_t missing_count = 0;
  for (int64_t id = 1; id <= old_head.id; ++id) missing_count += reader.record(id) ? 0 : 1;
  EXPECT_THAT(missing_count, testing::AllOf(testing::Gt(0), testing::Lt(200)));
  const Record gap = reader.record(old_head.id + 1).value();
  EXPECT_EQ(std::pair(gap.kind, static_cast<int64_t>(gap.count)), std::pair(RecordKind::gap, missing_count));
}

TEST_F(MaintenanceTest, RecoversNoNewerFormat) {
  open_vault(store_).execute("PRAGMA user_version = 1000");
  const MaintenanceResult result = recover_store(store_, true, true);
  EXPECT_TRUE(result.has_newer_format);
  EXPECT_EQ(result.kept_directory, "");
  restore_copy("older");
  replace_text(store_ + "/manifest", "manifest 1", "manifest 2");
  EXPECT_TRUE(prepare_store(store_, true).has_newer_format);
}

TEST_F(MaintenanceTest, CompletesAnInterruptedCreation) {
  int call_index = 0;
  for (bool was_killed = true; was_killed; ++call_index) {
    fs::remove_all(store_);
    fs::create_directory(store_);
    was_killed = kill_at_system_call(call_index, [&] { prepare_store(store_, false); });
    ASSERT_THAT(prepare_store(store_, false).problems, IsEmpty()) << call_index;
    ASSERT_THAT(check_store(store_, true).problems, IsEmpty()) << call_index;
  }
  EXPECT_GT(call_index, 20);
}

TEST_F(MaintenanceTest, CompletesAnInterruptedMigration) {
  fs::remove(store_ + "/manifest");
  for (const auto open_database : {open_labels, open_vault, open_audit})
    open_database(store_).execute("DROP TABLE checksums; PRAGMA user_version = 1");
  copy_store(store_, directory_ + "/format-1");
  for (int call_index = 0; kill_at_system_call(call_index, [&] { prepare_store(store_, true); }); ++call_index) {
    SCOPED_TRACE(call_index);
    expect_usable_store();
    restore_copy("format-1");
  }
}

TEST_F(MaintenanceTest, CompletesAnInterruptedRecovery) {
  fs::resize_file(directory_ + "/killed/labels.db-wal", 100);
  restore_copy("killed");
  for (int call_index = 0; kill_at_system_call(call_index, [&] { recover_store(store_, true, false); }); ++call_index) {
    SCOPED_TRACE(call_index);
    EXPECT_THAT(recover_store(store_, true, false).losses, IsEmpty());
    expect_usable_store();
    EXPECT_THAT(read_records(RecordKind::recovery), testing::SizeIs(2));
    restore_copy("killed");
  }
}

TEST_F(MaintenanceTest, AcceptsAKillDuringAnyCommit) {
  const auto write_changes = [&] {
    LabelStore labels(store_);
    labels.set_term({1, "granted"}, {.owner = "hr"});
    labels.clear({1, "granted"});
    Vault(store_).quarantine.remove_entry(1);
  };
  restore_copy("killed");
  for (int call_index = 0; kill_at_system_call(call_index, write_changes); ++call_index) {
    SCOPED_TRACE(call_index);
    expect_usable_store();
    restore_copy("killed");
  }
}

}  // namespace
}  // namespace papc
