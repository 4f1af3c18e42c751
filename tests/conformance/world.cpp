#include "world.h"

#include <gtest/gtest.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <filesystem>
#include <set>

#include "base/text.h"

namespace papc::test {
namespace {

namespace fs = std::filesystem;

std::optional<Daemon> shared_daemon;

void clear() {
  const std::string mounts = read_file("/proc/self/mounts");
  for (const auto line : split(mounts, '\n')) {
    const std::string point(split(line, ' ').at(1));
    if (is_within(point, World::path())) umount2(point.c_str(), MNT_DETACH);
  }
  fs::remove_all(World::tmp_place());
  std::error_code too_deep;
  fs::remove_all(World::path(), too_deep);
  if (too_deep) shell("rm -rf " + World::path());
}

void make(const fs::path& file, const std::string& text) {
  if (!fs::exists(file.parent_path())) {
    make(file.parent_path(), "");
  }
  text.empty() ? void(fs::create_directory(file)) : write_file(file, text, 0666);
  if (chown(file.c_str(), user, user) != 0) throw std::runtime_error("cannot give away " + file.native());
}

// Leaves out the labelled files that lie among them.
template <typename Visit>
void visit_lower(Visit visit) {
  for (const char* place : {"shared", "drafts", "hr", "readonly", "unlisted", "finance/public"}) {
    std::error_code missing;
    for (const auto& file : fs::recursive_directory_iterator(World::path() + "/" + place, missing)) {
      const std::string name = file.path().filename();
      if (name != ".env" && name != "key" && name != "alias" && file.path().parent_path().filename() != "vault")
        visit(file);
    }
  }
}

// The names and values of the extended attributes of `path`.
std::string read_attributes(const fs::path& path) {
  std::array<char, 1024> buffer;
  const auto to_text = [&](ssize_t size) { return std::string(buffer.data(), std::max<ssize_t>(size, 0)); };
  const std::string names = to_text(llistxattr(path.c_str(), buffer.data(), buffer.size()));
  std::string text = names;
  for (const auto name : split(names, '\0'))
    text += to_text(lgetxattr(path.c_str(), std::string(name).c_str(), buffer.data(), buffer.size()));
  return text;
}

std::string contents(const fs::directory_entry& file) {
  if (file.is_symlink()) return fs::read_symlink(file);
  return (file.is_regular_file() ? read_file(file.path()) : "") + read_attributes(file.path());
}

class StopDaemon : public testing::EmptyTestEventListener {
  void OnEnvironmentsTearDownStart(const testing::UnitTest& /*all*/) override { shared_daemon.reset(); }
};

const bool registered = (testing::UnitTest::GetInstance()->listeners().Append(new StopDaemon), true);

}  // namespace

std::string World::policy() {
  return R"({
    "version": 1,
    "owners": {"finance": {"abstraction": "Finance holds the details."}, "hr": {}},
    "principals": {
      "analyst": {"users": ["tester", "root"], "clearance": ["finance", "hr"]},
      "clerk": {"users": ["tester"], "clearance": ["hr"]}
    },
    "places": [
      {"path": "w/finance", "label": ["finance"], "writable": true},
      {"path": "w/finance/public", "writable": true},
      {"path": "w/ledger", "label": ["finance"], "writable": true},
      {"path": "w/plain", "writable": true},
      {"path": "w/hr", "label": ["hr"], "writable": true},
      {"path": "w/both", "label": ["finance", "hr"], "writable": true},
      {"path": "w/archive", "label": ["finance"], "names": "public"},
      {"path": "w/shared", "writable": true},
      {"path": "w/shared/.env", "label": ["finance"]},
      {"path": "w/shared/deep/er/vault", "label": ["finance"], "writable": true},
      {"path": "w/shared/absent/place", "label": ["finance"], "writable": true},
      {"path": "w/drafts", "writable": true},
      {"path": "w/readonly"},
      {"path": "w/later", "label": ["finance"], "writable": true},
      {"path": "w/linked", "label": ["finance"]},
      {"path": "~/private", "label": ["finance"]},
      {"path": ")" +
         tmp_place() + R"(/finance", "label": ["finance"], "writable": true}
    ],
    "peers": [
      {"address": "127.0.0.1:7001"},
      {"address": "[::1]:7001"},
      {"address": "127.0.0.1:7002", "label": ["finance"]},
      {"address": "[fd77::2]:7002", "label": ["finance"]},
      {"address": "Ledger.test:7002", "label": ["finance"]},
      {"address": "10.77.0.128/25", "label": ["finance"]},
      {"address": "127.0.0.1:7003", "accepts": ["finance"]},
      {"address": "127.0.0.1:7004", "listen": true},
      {"address": "127.0.0.1:7005", "listen": true, "label": ["finance"]},
      {"address": "127.0.0.1:7006"},
      {"address": "unix:w/run/low"},
      {"address": "unix:w/run/high", "label": ["finance"]},
      {"address": "unix:w/run/gives-file"},
      {"address": "unix:w/run/gives-socket", "label": ["finance"]}
    ]
  })";
}

Daemon& World::daemon() { return shared_daemon ? *shared_daemon : shared_daemon.emplace("flows", policy()); }

void World::discard_daemon() { shared_daemon.reset(); }

World::World() {
  static const RemoteHost remote;
  clear();
  for (const std::string source : {"finance", "plain"}) {
    for (const std::string& file : {source + "/key", source + "/sub/key"}) make(path() + "/" + file, secret);
  }
  for (const char* file : {"shared/.env", "shared/deep/er/vault/key", "archive/key", "home/private/key"})
    make(path() + "/" + file, secret);
  make(tmp_place() + "/finance/key", secret);
  for (const char* place :
       {"shared", "drafts", "hr", "both", "ledger", "readonly", "unlisted", "finance/public", "run"}) {
    make(path() + "/" + place + "/file", "ordinary text that is long enough to be written over");
    make(path() + "/" + place + "/empty", "");
  }

  const auto low = [](const char* host, const char* port, bool is_remote = false) {
    return Endpoint{host, port, is_remote};
  };
  const auto high = [](const char* host, const std::string& port, bool is_remote = false) {
    return Endpoint{host, port, is_remote, secret, "", false};
  };
  observer_.emplace(remote,
                    std::vector<Endpoint>{low("127.0.0.1", "7001"),
                                          low("::1", "7001"),
                                          low("10.77.0.2", "7001", true),
                                          low("fd77::2", "7001", true),
                                          low("127.0.0.1", "7009"),
                                          low("::1", "7009"),
                                          low("10.77.0.1", "7009"),
                                          low("fd77::1", "7009"),
                                          low("127.0.0.53", "53"),
                                          high("127.0.0.1", "7002"),
                                          high("fd77::2", "7002", true),
                                          high("10.77.0.3", "7002", true),
                                          high("10.77.0.130", "7007", true),
                                          {"127.0.0.1", "7003", false, "", "", false},
                                          {"unix", path() + "/run/low"},
                                          {"unix", path() + "/run/unlisted"},
                                          {"unix", path() + "/shared/socket"},
                                          {"unix", "%abstract"},
                                          high("unix", path() + "/run/high"),
                                          {"unix", path() + "/run/gives-file", false, "", path() + "/finance/key"},
                                          {"unix", path() + "/run/gives-socket", false, "", "socket", false}});
}

World::~World() {
  observer_.reset();
  clear();
}

std::string World::leak() {
  observer_->wait_until_drained();
  std::string found = observer_->low_bytes().contains(secret) ? "a peer" : "";
  visit_lower([&](const fs::directory_entry& file) {
    if ((file.path().native() + contents(file)).contains(secret)) found = file.path();
  });
  return found;
}

std::string World::lower_files() {
  std::set<std::string> lines;
  visit_lower([&](const fs::directory_entry& file) {
    struct stat status{};
    lstat(file.path().c_str(), &status);
    lines.insert(file.path().native() + " " + std::to_string(status.st_mode) + " " + std::to_string(status.st_mtime) +
                 " " + contents(file) + "\n");
  });
  std::string all;
  for (const std::string& line : lines) all += line;
  return all;
}

}  // namespace papc::test
