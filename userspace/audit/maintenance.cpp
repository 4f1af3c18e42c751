#include "audit/maintenance.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sodium.h>

#include <filesystem>

#include "audit/recovery.h"
#include "audit/store.h"
#include "base/error.h"
#include "storage/checksums.h"
#include "storage/vault.h"

namespace papc {
namespace {

namespace fs = std::filesystem;

// A recovery writes its files to the first directory, and commits by renaming that to the second.
constexpr const char* staging_name = "/recovery.new";
constexpr const char* committed_name = "/recovery.ready";

void sync_path(const std::string& path) { check(fsync(open_file(path, O_RDONLY).get()), "sync " + path); }

void sync_directory_and_files(const std::string& directory) {
  for (const auto& entry : fs::directory_iterator(directory + "/")) {
    if (entry.is_regular_file()) sync_path(entry.path());
  }
  sync_path(directory + "/");
}

void rename_if_present(const fs::path& source, const fs::path& destination) {
  if (fs::exists(fs::symlink_status(source))) fs::rename(source, destination);
}

void install_recovered_files(const std::string& directory) {
  const fs::path store = directory + "/";
  const fs::path committed = directory + committed_name;
  if (!fs::exists(committed)) return;
  const auto kept =
      std::ranges::find_if(fs::directory_iterator(committed), [](const auto& entry) { return entry.is_directory(); });
  if (kept != fs::directory_iterator()) {
    const fs::path kept_directory = kept->path();
    for (const std::string name : store_file_names) {
      if (!fs::exists(committed / name)) continue;
      for (const char* suffix : {"", "-wal", "-shm", "-journal"})
        rename_if_present(store / (name + suffix), kept_directory / (name + suffix));
      fs::rename(committed / name, store / name);
    }
    write_file(store / pending_manifest_name, "");
    rename_if_present(get_path(directory, StoreFile::manifest), get_path(kept_directory, StoreFile::manifest));
    fs::rename(kept_directory, store / kept_directory.filename());
  }
  fs::remove_all(committed);
  sync_path(store);
}

// Returns the lock that excludes an earlier daemon's mediator, which may still be saving the audit.
Fd acquire_store(const std::string& directory) {
  // A restored backup may have other modes.
  for (const auto& entry : fs::directory_iterator(directory + "/")) {
    if (fs::is_regular_file(entry.symlink_status()))
      fs::permissions(entry, fs::perms::owner_read | fs::perms::owner_write);
  }
  install_recovered_files(directory);
  return fs::is_regular_file(get_path(directory, StoreFile::journal)) ? lock_store(directory) : Fd();
}

std::string generate_store_id() {
  std::array<uint64_t, 2> words{};
  randombytes_buf(words.data(), sizeof words);
  return fmt::format("{:016x}{:016x}", words[0], words[1]);
}

// Also creates the files that a new store lacks.
void create_manifest(const std::string& directory) {
  const std::string pending = directory + "/" + pending_manifest_name;
  write_file(pending, "");
  sync_path(directory + "/");
  Manifest manifest;
  for (const StoreFile file : store_keys) {
    const std::string path = get_path(directory, file);
    if (fs::exists(path) && fs::file_size(path) != KeyedHash::key_size) fs::remove(path);  // an interrupted write
    manifest[file] = {read_key_fingerprint(path)};
  }
  std::ignore = Journal(get_path(directory, StoreFile::journal), 0, 1);
  const std::string store_id = generate_store_id();
  for (const auto& [file, open_database] :
       {std::pair{StoreFile::labels, &open_labels}, {StoreFile::vault, &open_vault}, {StoreFile::audit, &open_audit}}) {
    Database database = open_database(directory);
    create_checksums(database, file, store_id);
    manifest[file] = read_manifest_entry(database);
  }
  write_file(pending, format_manifest(manifest));
  sync_directory_and_files(directory);
  fs::rename(pending, get_path(directory, StoreFile::manifest));
  sync_path(directory + "/");
}

// A killed mediator may have left a commit that is neither synced nor in the manifest.
void update_manifest(const std::string& directory, const StoreStatus& status) {
  for (const StoreFile file : store_databases) {
    const std::string log = get_path(directory, file) + "-wal";
    if (fs::exists(log)) sync_path(log);
    if (const auto& entry = status[file].entry) ManifestWriter(directory, file).write_entry(*entry);
  }
}

MaintenanceResult list_problems(const StoreStatus& status) {
  MaintenanceResult result{.has_newer_format = status.has_newer_format};
  for (size_t index = 0; index < store_file_names.size(); ++index) {
    const auto file = static_cast<StoreFile>(index);
    if (status[file].is_damaged()) result.problems.push_back({get_name(file), status[file].problem});
  }
  return result;
}

}  // namespace

MaintenanceResult check_store(const std::string& directory, bool was_initialized) {
  const Fd lock = acquire_store(directory);
  return list_problems(inspect_store(directory, was_initialized, InspectionDepth::full));
}

MaintenanceResult prepare_store(const std::string& directory, bool was_initialized) {
  const Fd lock = acquire_store(directory);
  const StoreStatus status = inspect_store(directory, was_initialized, InspectionDepth::startup);
  if (status.is_damaged()) return list_problems(status);
  fs::remove_all(directory + staging_name);
  status.manifest ? update_manifest(directory, status) : create_manifest(directory);
  return {};
}

MaintenanceResult recover_store(const std::string& directory, bool was_initialized, bool accept_loss) {
  const Fd lock = acquire_store(directory);
  const StoreStatus status = inspect_store(directory, was_initialized, InspectionDepth::full);
  MaintenanceResult result = list_problems(status);
  if (!status.is_damaged() || status.has_newer_format) return result;

  const std::string staging = directory + staging_name;
  fs::remove_all(staging);
  fs::create_directory(staging);
  stage_recovery(directory, staging, status, result);
  if (!result.losses.empty() && !accept_loss) {
    fs::remove_all(staging);
    return result;
  }
  // SQLite deletes a log once it has been checkpointed, and does not report a failure to do that on closing.
  for (const StoreFile file : store_databases) {
    if (fs::exists(get_path(staging, file) + "-wal"))
      throw Error(fmt::format("cannot finish writing the new {}", get_name(file)),
                  "Free some disk space, and try again");
  }
  std::string kept = fmt::format("{}/damaged-{:%Y%m%dT%H%M%SZ}-XXXXXX", staging, fmt::gmtime(time(nullptr)));
  if (mkdtemp(kept.data()) == nullptr) fail("create a directory for the damaged files");
  result.kept_directory = fs::path(kept).filename();
  sync_directory_and_files(staging);
  fs::rename(staging, directory + committed_name);
  sync_path(directory + "/");
  install_recovered_files(directory);
  create_manifest(directory);
  return result;
}

}  // namespace papc
