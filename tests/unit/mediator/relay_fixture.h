// The mediator without its control socket, on a fake supervisor, a fake clock and a temporary store.
#pragma once

#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "base/sealed_file.h"
#include "fake_clock.h"
#include "fake_supervisor.h"
#include "mediator/relay/session_factory.h"
#include "policy/snapshot.h"

namespace papc {

inline constexpr Label finance = Label::of_owner(0);
inline constexpr uid_t first_uid = 1001;
inline constexpr uid_t second_uid = 1002;

inline constexpr std::string_view relay_policy = R"({"version": 1,
  "owners": {"finance": {"abstraction": "Ask finance."}},
  "principals": {"analyst": {"users": [1001, 1002], "clearance": ["finance"], "privilege": 4},
                 "writer": {"users": [1001]}},
  "places": [],
  "lease": {"remove": ["external", "shared"]},
  "servers": {"mail": {"restartable": true,
                       "profile": {"tools": {"send": {"effect": "send", "channel": "tool", "zone": "external"}}}}}})";

class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    if (mkdtemp(path_.data()) == nullptr) fail("create " + path_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { std::filesystem::remove_all(path_); }

  const std::string& get_path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "papc-relay-XXXXXX";
};

struct SessionOptions {
  uid_t uid = first_uid;
  std::string principal = "analyst";
  std::string server = "files";
};

struct TestSession {
  ConversationKey conversation;
  FakeCompartment* compartment = nullptr;
  std::unique_ptr<Session> session;
  std::optional<int> exit_status;
  std::string error;
};

// Returns all that can be read from `fd` without blocking.
inline std::string read_available(const Fd& fd) {
  std::string bytes;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0; (size = read(fd.get(), chunk.data(), chunk.size())) > 0;) bytes.append(chunk.data(), size);
  return bytes;
}

class RelayFixture : public testing::Test {
 protected:
  explicit RelayFixture(bool is_observing = false) : mode(is_observing) {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    supervisor.is_observing = is_observing;
  }

  // Runs every handler that is ready, without moving the clock. The tests' longest chain needs fewer iterations.
  void run_until_idle() {
    constexpr int iteration_count = 16;
    Event stop(loop, [this] { loop.stop(); });
    for (int iteration = 0; iteration < iteration_count; ++iteration) {
      stop.arm_after({});
      loop.run();
      supervisor.handle_requests();
      clock.advance({});
      for (TestSession& test_session : sessions_) {
        if (test_session.exit_status) test_session.session.reset();
      }
    }
  }

  void advance_clock(std::chrono::microseconds duration) {
    clock.advance(duration);
    run_until_idle();
  }

  // Starts a session in the user's conversation "default". For the server "exec", it is a `papc exec`.
  TestSession& start_session(const SessionOptions& options = {}) {
    TestSession& started = sessions_.emplace_back(ConversationKey{options.uid, "default"});
    const unsigned actor = deps.policy.principal_index(options.principal).value();
    Identity identity{started.conversation, &deps.policy.principals[actor], actor, options.server, "/home/test"};
    const Label label = conversations.at(started.conversation).label;
    ipc::Launch request{.label = label,
                        .lease = conversations.get_lease(started.conversation, *identity.principal, label)};
    const auto on_finish = [&started](int status, const std::string& message) {
      started.exit_status = status;
      started.error = message;
    };
    trackers.launch_compartment(options.uid, std::move(request), [&](auto& launched) {
      identity.session = launched->compartment;
      started.compartment = &supervisor.compartments.at(launched->compartment);
      started.session = (options.server == exec_server ? make_exec_session : make_mcp_session)(
          {.identity = identity, .launched = std::move(*launched), .finish = on_finish}, deps);
    });
    run_until_idle();
    return started;
  }

  void write_and_run(const Fd& fd, std::string_view bytes) {
    ASSERT_TRUE(write_all(fd.get(), bytes));
    run_until_idle();
  }
  void send_from_client(TestSession& from, std::string_view bytes) {
    write_and_run(from.compartment->client_streams[STDIN_FILENO], bytes);
  }
  void send_from_server(FakeCompartment& from, std::string_view bytes) {
    write_and_run(from.server_streams[STDOUT_FILENO], bytes);
  }
  static std::string read_at_client(TestSession& at) {
    return read_available(at.compartment->client_streams[STDOUT_FILENO]);
  }
  static std::string read_at_server(FakeCompartment& at) { return read_available(at.server_streams[STDIN_FILENO]); }

  // Raises the session's conversation, and none of its compartments.
  void raise_conversation(TestSession& of) {
    leases.raise_conversation(of.conversation, finance, {}, {.uid = of.conversation.uid});
  }

  TemporaryDirectory directory;
  Loop loop;
  FakeClock clock;
  FakeSupervisor supervisor;
  EnforcementMode mode;
  ActivePolicy active_policy{make_snapshot()};
  KeyedHash hash{directory.get_path() + "/hash.key"};
  Conversations conversations{active_policy.policy(), directory.get_path()};
  Vault vault{directory.get_path()};
  AuditStore audit_store{directory.get_path()};
  AuditWriter audit{audit_store, active_policy, mode};
  LeaseManager leases{clock, active_policy.policy(), conversations, audit, supervisor};
  TrackerRegistry trackers{clock, supervisor};
  mcp::Inspector inspector;
  Worker scan_worker;
  RelayDependencies deps{{{mode, clock, active_policy.policy(), active_policy.decision_engine(), hash, conversations,
                           leases, vault, audit},
                          loop,
                          supervisor,
                          trackers},
                         active_policy,
                         inspector,
                         scan_worker};

 private:
  Fd make_snapshot() const {
    const std::string file = directory.get_path() + "/policy.json";
    write_file(file, relay_policy);
    Fd snapshot = seal_bytes(take_snapshot(file, {}).bytes);
    lseek(snapshot.get(), 0, SEEK_SET);
    return snapshot;
  }

  std::list<TestSession> sessions_;
};

}  // namespace papc
