// A compartment has its caller's limits, and the label of its caller's input.
#include <bpf/bpf.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "fault.h"
#include "world.h"

namespace papc::test {
namespace {

using testing::HasSubstr;

// The shell words that run a command under papc, in a new conversation.
std::string make_exec_prefix() {
  static int conversation_count = 0;
  return test_root() + "/papc exec --socket " + World::daemon().socket() + " --as analyst --conversation caller" +
         std::to_string(++conversation_count) + " -- ";
}

struct ShellResult {
  int status;
  std::string output;  // stdout, then stderr
};

ShellResult run_shell(const std::string& script) {
  Process process({"/bin/sh", "-ec", script}, 0, World::path());
  const int status = process.finish();
  return {status, process.output() + process.errors()};
}

// A cgroup that holds a caller and not the daemon.
class CallerCgroup {
 public:
  explicit CallerCgroup(const std::string& parent) : path_(parent + "/papc-caller-" + std::to_string(getpid())) {
    check(mkdir(path_.c_str(), 0755), "create " + path_);
  }
  CallerCgroup(const CallerCgroup&) = delete;
  CallerCgroup& operator=(const CallerCgroup&) = delete;
  ~CallerCgroup() { rmdir(path_.c_str()); }

  const std::string& get_path() const { return path_; }
  ShellResult run(const std::string& script) const {
    return run_shell("echo 0 >" + path_ + "/cgroup.procs; " + script);
  }

 private:
  std::string path_;
};

std::string get_own_unified_cgroup() { return std::string(parent_of(World::daemon().cgroup())); }

TEST(Caller, ItsCgroupsBpfProgramsApplyToTheCompartment) {
  World world;
  const std::string send = "printf 'load plain/key\\nsendto a 127.0.0.1 7001\\n' | ";
  const std::string probe = test_root() + "/probe";
  const CallerCgroup cgroup(get_own_unified_cgroup());
  // As systemd's IPAddressDeny=any does, this drops every packet.
  const std::array<bpf_insn, 2> return_zero{{{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  const Fd program(check(
      bpf_prog_load(BPF_PROG_TYPE_CGROUP_SKB, "deny", "MIT", return_zero.data(), return_zero.size(), nullptr), "load"));
  check(bpf_prog_attach(program.get(), open_file(cgroup.get_path(), O_RDONLY).get(), BPF_CGROUP_INET_EGRESS, 0),
        "attach");
  EXPECT_EQ(cgroup.run(send + probe).output, "ok\nEPERM\n");
  EXPECT_EQ(cgroup.run(send + make_exec_prefix() + probe).output, "ok\nEPERM\n");
  EXPECT_EQ(world.leak(), "");

  // The second launch leaves a spare compartment, which has no such program.
  for (int launch = 0; launch < 2; ++launch) EXPECT_EQ(run_shell(send + make_exec_prefix() + probe).output, "ok\nok\n");
  EXPECT_EQ(world.leak(), "a peer");
  EXPECT_EQ(cgroup.run(send + make_exec_prefix() + probe).output, "ok\nEPERM\n");
}

// This daemon shares its cgroup with the tests, so it has no version 2 controller. tests/package covers one that has.
TEST(Caller, ItsCgroupsMemoryLimitAppliesOrTheLaunchIsRefused) {
  const World world;
  const std::string memberships = read_file("/proc/self/cgroup");
  const size_t legacy_start = memberships.find(":memory:");
  const bool is_legacy = legacy_start != std::string::npos;
  const std::string unified = get_own_unified_cgroup();
  const bool is_root = !std::filesystem::exists(unified + "/cgroup.type");
  const CallerCgroup cgroup(is_legacy ? "/sys/fs/cgroup/memory" +
                                            std::string(field_of(memberships.substr(legacy_start), ":memory:"))
                                      : std::string(is_root ? unified : parent_of(unified)));
  write_file(cgroup.get_path() + (is_legacy ? "/memory.limit_in_bytes" : "/memory.max"), "16M");

  const std::string allocate = "dd if=/dev/zero of=/dev/null bs=32M count=1 status=none";
  EXPECT_EQ(run_shell(make_exec_prefix() + allocate).status, 0);
  const ShellResult limited = cgroup.run(make_exec_prefix() + allocate);
  const bool can_apply = is_legacy || is_root;
  EXPECT_EQ(limited.status, can_apply ? 128 + SIGKILL : 125);
  EXPECT_THAT(limited.output, HasSubstr(can_apply ? "16 MB of memory. The caller's cgroup sets it"
                                                  : "the caller's cgroup sets memory.max"));
}

TEST(Caller, AReusedProcessIdDoesNotStandForIt) {
  const World world;
  const std::string socket = World::daemon().socket();
  const ScopedFault fault("connect-from-child");
  Process client(make_faultable_command({"exec", "--socket", socket, "--as", "analyst", "--", "echo", "ran"}), 0,
                 World::path());
  auto reused_id = static_cast<pid_t>(to_number(client.answer()));
  ASSERT_GT(reused_id, 0) << client.errors();
  clone_args arguments{.exit_signal = SIGCHLD, .set_tid = reinterpret_cast<uint64_t>(&reused_id), .set_tid_size = 1};
  if (check(syscall(SYS_clone3, &arguments, sizeof arguments), "reuse a process id") == 0) {
    close_range(0, UINT_MAX, 0);
    pause();
    _exit(0);
  }
  waitpid(client.pid(), nullptr, WUNTRACED);
  kill(client.pid(), SIGCONT);
  EXPECT_EQ(client.finish(), 125);
  EXPECT_THAT(client.errors(), HasSubstr("which connected to the daemon, has exited"));
  kill(reused_id, SIGKILL);
  waitpid(reused_id, nullptr, 0);
}

TEST(Caller, InputKeepsItsLabelAfterItsPathChanges) {
  for (const auto& [redirection, status] :
       {std::pair{"exec <shared/.env; echo other >shared/new; mv shared/new shared/.env", 1},
        {"exec <shared/.env; rm shared/.env", 1},
        {"exec <finance/key; rm -r finance", 1},
        {"mkdir second; mount --bind finance second; exec <second/key; umount -l second", 125},
        {"mkdir second; mount --bind finance second; exec <second/key; mount -t tmpfs cover second", 125}}) {
    for (const bool is_confined : {true, false}) {
      World world;
      const ShellResult result =
          run_shell(std::string(redirection) + "; " + (is_confined ? make_exec_prefix() : "") + "tee shared/out");
      EXPECT_EQ(result.status, is_confined ? status : 0) << redirection << "\n" << result.output;
      EXPECT_EQ(world.leak().empty(), is_confined) << redirection;
    }
  }
}

}  // namespace
}  // namespace papc::test
