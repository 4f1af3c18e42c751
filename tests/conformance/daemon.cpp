#include "daemon.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "fault.h"

namespace papc::test {
namespace {

std::string root;

std::string setting(const char* name, const char* otherwise) {
  return getenv(name) != nullptr ? getenv(name) : otherwise;
}

std::string written(const std::string& file, const std::string& text) {
  write_file(file, text, 0644);
  return file;
}

// The tests' mounts, addresses and accounts exist only in namespaces of their own.
class Sandbox : public testing::Environment {
  void SetUp() override {
    ASSERT_EQ(geteuid(), 0U) << "The conformance suite starts the daemon, so it needs root.";
    check(unshare(CLONE_NEWNS | CLONE_NEWNET), "make the tests' namespaces");
    check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
    static_cast<void>(signal(SIGPIPE, SIG_IGN));
    umask(0);
    root = setting("PAPC_TEST_ROOT", "/var/tmp") + "/papc-XXXXXX";
    if (mkdtemp(root.data()) == nullptr) fail("make " + root);
    shell("program='" + setting("PAPC", PAPC_PROGRAM) + "' probe='" PAPC_PROBE "' library='" PAPC_FAULT_LIBRARY R"('
          install -D "$program" bin/papc; install -Dt libexec/papc "${program%/*}"/../libexec/papc/*
          install "$probe" probe; install "$library" fault_injection.so; ln -s bin/papc papc; chmod 755 .
          ip link set lo up; echo 2 >/proc/sys/net/ipv4/tcp_orphan_retries)",
          root);
    shell("echo 'root:x:0:0::/root:/bin/sh\ntester:x:61234:61234::" + root +
              "/w/home:/bin/sh' >passwd\n"
              "echo '127.0.0.1 localhost\n10.77.0.3 ledger.test' >hosts; echo 'nameserver 127.0.0.53' >resolv.conf\n"
              "for file in passwd hosts resolv.conf; do [ -e /etc/$file ] && mount --bind $file /etc/$file; done\n"
              "mount -t tmpfs shm /dev/shm",
          root);
  }

  void TearDown() override {
    if (!root.empty()) shell("rm -rf --one-file-system " + root);
  }
};

const auto* const sandbox = testing::AddGlobalTestEnvironment(new Sandbox);

}  // namespace

const std::string& test_root() { return root; }

const std::string& engine() {
  static const std::string name = setting("PAPC_ENGINE", "portable");
  return name;
}

Daemon::Daemon(const std::string& name, const std::string& policy)
    : socket_(root + "/" + name + ".sock"),
      state_(root + "/" + name + ".state"),
      policy_(root + "/" + name + ".json"),
      process_(make_faultable_command({"daemon", "--policy", written(policy_, policy), "--state", state_, "--socket",
                                       socket_, "--engine", engine()}),
               0, "/") {
  if (!process_.await_error("ready")) throw Error("the daemon did not start: " + process_.errors());
  const std::string status = query("status");
  if (!status.contains(R"("engine":")" + engine())) throw Error("the wrong engine runs: " + status);
  constexpr std::string_view key = R"("mediator_pid":)";
  mediator_ = static_cast<pid_t>(to_number(status.substr(status.find(key) + key.size())));
}

int Daemon::stop(int signal) {
  kill(warden(), signal);
  return process_.finish();
}

std::unique_ptr<Process> Daemon::probe(const std::string& principal, const std::string& directory) {
  static int made = 0;
  conversation_ = "c" + std::to_string(++made);
  return std::make_unique<Process>(Command{root + "/papc", "exec", "--socket", socket_, "--as", principal,
                                           "--conversation", conversation_, "--", root + "/probe"},
                                   user, directory);
}

// Straight to the socket, since a process for each question is slow under emulation.
std::string Daemon::query(const std::string& command, const std::string& members) const {
  const Fd connection(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = unix_address(socket_);
  check(connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "reach the daemon");
  const std::string request = R"({"command":")" + command + "\"" + members + "}\n";
  send_with_fds(connection.get(), std::as_bytes(std::span(request)),
                std::array{open_file("/proc/self/ns/mnt", O_RDONLY).get()});
  return read_all(connection.get());
}

std::string Daemon::query_audit(const std::string& conversation) const {
  return query("audit log", R"(,"conversation":")" + conversation + "\"");
}

std::string Daemon::label() const {
  const std::string all = query("conversation list");
  const size_t line = all.find(R"("conversation":")" + conversation_ + "\"");
  if (line == std::string::npos) return "";
  const size_t start = all.find('[', line) + 1;
  std::string owners = all.substr(start, all.find(']', start) - start);
  std::erase(owners, '"');
  return owners;
}

std::unique_ptr<Process> bare_probe(const std::string& directory) {
  return std::make_unique<Process>(Command{root + "/probe"}, user, directory);
}

}  // namespace papc::test
