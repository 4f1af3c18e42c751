// For the targets that talk to a real half of the daemon, in another process. They need root.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <functional>

#include "base/error.h"
#include "base/fd.h"
#include "base/launch_spec.h"
#include "base/sealed_file.h"
#include "base/unix_socket.h"
#include "fuzz.h"
#include "ipc/channel.h"
#include "policy/snapshot.h"
#include "supervisor/supervisor.h"

extern "C" char counters_start, counters_end;  // from the linker

namespace papc::fuzz {

// A folder in TMPDIR with a policy, which becomes the working directory.
inline std::string make_world() {
  std::string world = std::filesystem::temp_directory_path() / "world-XXXXXX";
  require(mkdtemp(world.data()) != nullptr && chdir(world.c_str()) == 0, "the fuzzer has a folder");
  for (const char* place : {"finance", "shared"}) std::filesystem::create_directory(place);
  write_file("finance/budget", "742,000");
  write_file("policy", R"({"version": 1,
    "owners": {"finance": {"approvers": ["analyst"]}, "sales": {"release": "rewrite"}},
    "principals": {"analyst": {"users": [0], "clearance": ["finance", "sales"], "privilege": 4},
                   "writer": {"users": [0]}, "other": {"users": [61001]}},
    "places": [{"path": "finance", "label": ["finance"]}, {"path": "shared", "writable": true}],
    "items": [{"id": "budget", "owner": "finance", "values": ["742,000"], "abstraction": "a budget"}]})");
  return world;
}

// Runs `serve` in a child that gets SIGTERM when the fuzzer ends. The coverage counters become shared memory first, so
// that the child and its own forks guide the fuzzer.
inline pid_t serve_in_child(const std::function<void()>& serve) {
  const uintptr_t page = sysconf(_SC_PAGESIZE);
  const uintptr_t start = (reinterpret_cast<uintptr_t>(&counters_start) + page - 1) / page * page;
  const uintptr_t end = reinterpret_cast<uintptr_t>(&counters_end) / page * page;
  require(mmap(reinterpret_cast<void*>(start), end - start, PROT_READ | PROT_WRITE,
               MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED,
          "the counters can be shared");
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  const pid_t child = check(fork(), "start the daemon");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  serve();
  _exit(0);
}

// Starts a supervisor for the working directory's policy. Returns the mediator's channel, and the supervisor exits when
// that is closed. `listener` is passed on in StartMediator.
inline Fd start_supervisor(Fd listener = {}) {
  auto ends = make_channel();
  serve_in_child([&] {
    ends.first.reset();
    prctl(PR_SET_PDEATHSIG, 0);
    umask(0);
    const std::filesystem::path world = std::filesystem::current_path();
    std::filesystem::create_directories("state/store");
    write_file("state/cgroup", "");
    Snapshot snapshot = take_snapshot("policy", {});
    ipc::Packet table;
    ipc::encode(static_cast<EnforcementPolicy&>(snapshot.policy), table);
    ipc::StartSupervisor start{.policy = {seal_bytes(snapshot.bytes), table.bytes},
                               .executables = {.init = open_file(PAPC_INIT_PROGRAM, O_PATH)},
                               .state_path = world / "state",
                               .state_lock = open_file("state", O_RDONLY),
                               .store = open_file("state/store", O_PATH),
                               .socket_path = world / "socket",
                               .listener = std::move(listener),
                               .engine = "portable",
                               .retention = {INT64_MAX, UINT64_MAX}};
    lseek(start.policy.snapshot.get(), 0, SEEK_SET);
    try {
      Loop loop;
      Supervisor supervisor(loop, start, ends.second.get());
      loop.run();
    } catch (const Error& error) {
      (void)std::fprintf(stderr, "%s\n", error.what());
    }
  });
  return std::move(ends.first);
}

inline bool is_readable(int fd, int milliseconds) {
  pollfd waiting{fd, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&waiting, 1, milliseconds)) > 0;
}

// What an honest `papc exec` sends after its request. The fuzzer never chooses the command.
struct Launch {
  Fd mount_namespace = open_file("/proc/self/ns/mnt", O_RDONLY);
  Fd spec =
      LaunchSpec{.directory = std::filesystem::current_path(), .command = {"/bin/cat", "-", "finance/budget"}}.seal();
  Pipe input = make_pipe();
  Pipe output = make_pipe();

  std::vector<int> fds() const {
    const int in = input.reader.get();
    const int out = output.writer.get();
    return {mount_namespace.get(), spec.get(), in, out, out, in, out, out};
  }
};

}  // namespace papc::fuzz
