// What a compartment is given, what keeps two apart, and what is recorded.
#include <gmock/gmock.h>
#include <sys/socket.h>

#include "base/text.h"
#include "base/unix_socket.h"
#include "world.h"

namespace papc::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string output_of(const Command& wrapper, const std::string& script, uid_t as = user, int status = 0) {
  static int made = 0;
  Command command = wrapper;
  command.insert(command.end(), {test_root() + "/papc", "exec", "--socket", World::daemon().socket(), "--as", "analyst",
                                 "--conversation", "shell" + std::to_string(++made), "--", "/bin/sh", "-c", script});
  Process process(command, as, World::path());
  EXPECT_EQ(process.finish(), status) << process.errors();
  return process.output() + process.errors();
}

TEST(Compartment, RunsAsItsCallerWithNothingMore) {
  const World world;
  const std::string seen = output_of(
      {"prlimit", "--nofile=100:200", "nice", "-n", "5"},
      "grep -E '^(Uid|Cap(Inh|Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status; ulimit -Hn; nice; ls /proc/self/fd");
  EXPECT_EQ(seen,
            "Uid:\t61234\t61234\t61234\t61234\nCapInh:\t0000000000000000\nCapPrm:\t0000000000000000\nCapEff:"
            "\t0000000000000000\n"
            "CapAmb:\t0000000000000000\nNoNewPrivs:\t1\n200\n5\n0\n1\n2\n3\n");
}

TEST(Compartment, RootGetsNoCapabilityAndNoWayIntoPapc) {
  const World world;
  const std::string state = World::daemon().state();
  const std::string seen = output_of({},
                                     "grep CapEff /proc/self/status; ls " + state + " || echo no state; cat " + state +
                                         "/store/labels.db || echo no store; "
                                         "ls /proc/1/fd/ /proc/1/root/ | grep usr || echo no init; echo x "
                                         ">/proc/sys/kernel/domainname || echo no sysctl",
                                     0);
  EXPECT_THAT(seen, testing::StartsWith("CapEff:\t0000000000000000\nno state\nno store\nno init\nno sysctl\n"));
}

TEST(Compartment, ACallerInASandboxIsRefused) {
  const World world;
  EXPECT_THAT(output_of({"unshare", "--net"}, "echo ran", 0, 125), HasSubstr("has a net namespace of its own"));
  EXPECT_THAT(output_of({"unshare", "--mount"}, "echo ran", 0, 125), HasSubstr("has a mount namespace of its own"));
}

TEST(Compartment, ACacheLastsAndIsKeptByLabel) {
  const World world;
  EXPECT_THAT(output_of({}, "echo clean >$XDG_CACHE_HOME/note; cat finance/key >$XDG_CACHE_HOME/leak || echo refused"),
              HasSubstr("refused"));
  const std::string papc = test_root() + "/papc exec --socket " + World::daemon().socket() + " -- ";
  EXPECT_EQ(output_of({}, "cat finance/key >/dev/null; " + papc +
                              "sh -c 'cp finance/key $XDG_CACHE_HOME; cat $XDG_CACHE_HOME/note'"),
            "clean\n");
  EXPECT_THAT(output_of({}, "ls $XDG_CACHE_HOME; grep -r SECRET $XDG_CACHE_HOME/ || true"),
              testing::AllOf(HasSubstr("note"), Not(HasSubstr("key")), Not(HasSubstr(secret))));
}

TEST(Compartment, SeedingACacheFollowsNoLink) {
  const World world;
  const auto run_labelled = [](const std::string& script) {
    return output_of({}, "cat finance/key >/dev/null; " + test_root() + "/papc exec --socket " +
                             World::daemon().socket() + " -- sh -c 'cd $XDG_CACHE_HOME; " + script + "'");
  };
  const std::string ledger = World::path() + "/ledger";
  const std::string list_ledger = "ls ledger; cat ledger/file";
  const std::string original = shell(list_ledger, World::path());
  run_labelled("ln -s " + ledger + " linked; ln -s " + ledger + "/file .partial");
  output_of({},
            "cd $XDG_CACHE_HOME; mkdir linked plain; echo seed | tee linked/seed >plain/seed; chmod +x plain/seed; "
            "ln -s seed plain/link");
  EXPECT_EQ(run_labelled("test -x plain/seed && cat plain/link"), "seed\n");
  EXPECT_EQ(shell(list_ledger, World::path()), original);
  // The control: a copy that follows links does reach the ledger.
  run_labelled("cp ../clean-cache/linked/seed linked/");
  EXPECT_NE(shell(list_ledger, World::path()), original);
}

TEST(Compartment, ToolsKeepAclsAndExtendedAttributes) {
  const std::string script = R"(set -e
    edit() {
      cd $1; chmod 600 file; setfacl -m u:4242:rw file; setfattr -n user.note -v kept file; setfacl -dm u:4242:r empty
      sed -i s/ordinary/edited/ file; cp -p file copy; cp -a file archived; cp -a empty directory
      cp -p file cleared; setfacl -b cleared; setfacl -k empty
      getfacl file copy archived directory cleared empty; setfattr -n user.more file; setfattr -x user.more file
      getfattr -d file copy archived; cd ..
    }
    edit shared; edit ledger)";
  std::string expected;
  {
    const World world;
    Process bare({"/bin/sh", "-c", script}, user, World::path());
    ASSERT_EQ(bare.finish(), 0) << bare.errors();
    expected = bare.output();
  }
  EXPECT_THAT(expected, HasSubstr("user:4242:rw-\ngroup::---"));
  const World world;
  EXPECT_EQ(output_of({}, script), expected);
}

TEST(Compartment, ALongListingRaisesNothing) {
  const World world;
  shell("setfacl -m u:4242:r shared/.env", World::path());
  EXPECT_THAT(output_of({}, "ls -la shared && touch shared/out"), HasSubstr("-rw-rw-rw-+"));
}

TEST(Compartment, HasTerminalsOfItsOwn) {
  const World world;
  EXPECT_EQ(output_of({}, "script -qec 'echo on $(tty) >/dev/tty' /dev/null"), "on /dev/pts/0\r\n");
}

TEST(Compartment, TwoShareNothing) {
  const World world;
  const auto low = World::daemon().probe("analyst", World::path());
  for (const char* step :
       {"listen l 127.0.0.1 7110", "bind-udp u 127.0.0.1 7110", "store /tmp/mine", "store /dev/shm/mine"})
    ASSERT_EQ(low->ask(step), "ok") << low->errors();
  const auto other = World::daemon().probe("analyst", World::path());
  EXPECT_EQ(other->ask("stat /tmp/mine"), "ENOENT");
  EXPECT_EQ(other->ask("stat /dev/shm/mine"), "ENOENT");
  EXPECT_EQ(other->ask("tcp a 127.0.0.1 7110"), "EACCES");
  EXPECT_EQ(other->ask("sendto a 127.0.0.1 7110"), "EPERM");
  EXPECT_EQ(other->ask("load finance/key"), "ok");
  EXPECT_EQ(low->ask("store shared/still-clean"), "ok");
  EXPECT_EQ(low->ask("tcp a 127.0.0.1 7110"), "ok");
}

TEST(Compartment, APairOfDatagramSocketsReachesOnlyItself) {
  const World world;
  const std::string log = World::path() + "/run/log";
  const Fd logger(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const sockaddr_un address = unix_address(log);
  ASSERT_EQ(bind(logger.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  const auto is_logged = [&](Process& probe) {
    for (const char* step :
         {"datagram-pair a b", "load finance/key", "write a", "read b", "has SECRET", "log a run/log"})
      EXPECT_EQ(probe.ask(step), "ok") << step;
    return recv(logger.get(), nullptr, 0, MSG_TRUNC) > 0;
  };
  EXPECT_TRUE(is_logged(*bare_probe(World::path())));
  EXPECT_FALSE(is_logged(*World::daemon().probe("analyst", World::path())));
}

TEST(Compartment, TheHeldFileIsNamed) {
  const World world;
  const auto probe = World::daemon().probe("analyst", World::path());
  for (const char* step : {"open a shared/file both", "map a", "close a", "store drafts/later"})
    ASSERT_EQ(probe->ask(step), "ok");
  EXPECT_NE(probe->ask("load finance/key"), "ok");
  probe->ask("await /");
  World::daemon().query_audit(World::daemon().get_latest_conversation());
  probe->finish();
  EXPECT_THAT(probe->errors(), HasSubstr("while it has " + World::path() + "/shared/file open for writing"));
}

TEST(Compartment, ARefusalDoesNotTellAnUnreadName) {
  const World world;
  shell("mv finance/key finance/SECRET-742000; ln -s SECRET-742000 finance/link", World::path());
  const auto probe = World::daemon().probe("clerk", World::path());
  EXPECT_NE(probe->ask("load finance/link"), "ok");
  probe->finish();
  EXPECT_THAT(probe->errors(),
              testing::AllOf(HasSubstr("a file in " + World::path() + "/finance"), Not(HasSubstr(secret))));
}

TEST(Audit, HoldsEachKindOfFlow) {
  const World world;
  Daemon& daemon = World::daemon();
  const auto probe = daemon.probe("analyst", World::path());
  for (const char* step : {"load unlisted/file", "store shared/new", "rename shared/new drafts/moved",
                           "tcp a 127.0.0.1 7001", "load finance/sub/key", "store shared/out", "sendto u fd77::2 7001"})
    probe->ask(step);
  probe->finish();
  const std::string log = daemon.query_audit(daemon.get_latest_conversation());
  const auto flow = [](const std::string& object, const std::string& operation, const std::string& rest) {
    return ContainsRegex(R"("kind":"flow"[^}]*"object":")" + object + R"("[^}]*"operation":")" + operation + "\"[^}]*" +
                         rest);
  };
  EXPECT_THAT(log, flow(World::path() + "/shared/new", "create", R"("process":"probe"[^}]*"allowed")"));
  EXPECT_THAT(log, flow(World::path() + "/drafts/moved", "rename", R"("source":")" + World::path() + "/shared/new"));
  EXPECT_THAT(log, flow("127.0.0.1:7001", "connect", R"("process":"probe"[^}]*"allowed")"));
  EXPECT_THAT(log, flow(World::path() + "/finance/sub/key", "read", "\"allowed\""));
  EXPECT_THAT(log, flow(World::path() + "/shared/out", "create", R"("reason":"write-down"[^}]*"refused")"));
  EXPECT_THAT(log, flow(R"(\[fd77::2\]:7001)", "send", R"("reason":"write-down"[^}]*"refused")"));
  EXPECT_THAT(log, Not(HasSubstr("unlisted/file")));
}

// With the mediator stopped, nothing reads the reports.
TEST(Audit, AFullBufferChangesNoVerdictAndLeavesACountedGap) {
  const World world;
  Daemon& daemon = World::daemon();
  const std::string deep = "shared" + shell("printf '/%0250d' $(seq 15)");
  shell("mkdir -p " + deep, World::path());
  const auto probe = daemon.probe("analyst", World::path());
  ASSERT_EQ(probe->ask("load finance/key"), "ok");
  const std::string flooding_conversation = daemon.get_latest_conversation();
  constexpr int attempts = 6000;
  probe->tell("flood " + deep + "/out " + std::to_string(attempts) + " finance/go finance/done");
  // A second compartment's one refusal comes when the first has filled the buffer.
  const auto other = daemon.probe("clerk", World::path());
  other->tell("flood finance/other 1 hr/go hr/done");
  const auto await = [](const std::string& file) {
    return "until [ -e " + file + " ]; do sleep 0.05; done; rm " + file + "; ";
  };
  const std::string mediator = std::to_string(daemon.mediator());
  shell(await("finance/done") + await("hr/done") + "kill -STOP " + mediator + "; touch finance/go; " +
            await("finance/done") + "touch hr/go; " + await("hr/done") + "kill -CONT " + mediator,
        World::path());
  EXPECT_EQ(other->answer(), "ok");
  other->finish();
  EXPECT_EQ(probe->answer(), "ok") << "an attempt was allowed";
  probe->finish();

  uint64_t recorded = 0;
  uint64_t lost = 0;
  const std::string log = daemon.query_audit(flooding_conversation);
  for (const auto line : split(log, '\n')) {
    constexpr std::string_view key = R"("count":)";
    const auto count = [&] { return to_number(line.substr(line.find(key) + key.size())); };
    if (line.contains(R"("kind":"gap")")) lost += count();
    if (line.contains(R"("reason":"write-down")")) recorded += count();
  }
  EXPECT_THAT(daemon.query_audit(daemon.get_latest_conversation()), HasSubstr("above-ceiling"));
  EXPECT_GT(lost, 0U);
  EXPECT_GE(recorded + lost, attempts);
  EXPECT_LE(recorded + lost, attempts + 2);  // the reports of the two marks may be lost too
}

}  // namespace
}  // namespace papc::test
