#include "relay_fixture.h"

namespace papc {
namespace {

using namespace std::chrono_literals;

std::string make_call(int id, const std::string& tool = "read") {
  return R"({"jsonrpc":"2.0","id":)" + std::to_string(id) + R"(,"method":"tools/call","params":{"name":")" + tool +
         R"(","arguments":{}}})" + "\n";
}

std::string make_result(int id) {
  return R"({"jsonrpc":"2.0","id":)" + std::to_string(id) +
         R"(,"result":{"content":[{"type":"text","text":"server output"}]}})" + "\n";
}

Flow make_external_read(const FakeCompartment& compartment) {
  return {.compartment = compartment.id, .op = PAPC_OP_READ, .object = "/downloads/page", .traits = PAPC_EXTERNAL};
}

Flow make_finance_read(const FakeCompartment& compartment) {
  return {.compartment = compartment.id,
          .object_label = finance,
          .op = PAPC_OP_READ,
          .raised = true,
          .object = "/finance/budget"};
}

testing::AssertionResult contains(const std::string& text, std::string_view expected) {
  if (text.contains(expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected \"" << expected << "\" in \"" << text << '"';
}

class RelayTest : public RelayFixture {
 protected:
  void grant_finance(TestSession& to, int64_t seconds) {
    leases.set_term(to.conversation, {"finance", "test"}, seconds, {.uid = to.conversation.uid});
  }
};

TEST_F(RelayTest, ForwardsCallAndResponseWithoutRaiseOrLeaseRequest) {
  TestSession& session = start_session();
  send_from_client(session, make_call(1));
  EXPECT_EQ(read_at_server(*session.compartment), make_call(1));
  send_from_server(*session.compartment, make_result(1));
  EXPECT_EQ(read_at_client(session), make_result(1));
  EXPECT_EQ(supervisor.count_requests<ipc::RaiseLabel>(), 0);
  EXPECT_EQ(supervisor.count_requests<ipc::SetLease>(), 0);
}

TEST_F(RelayTest, RaisesServerBeforeForwardingCall) {
  TestSession& session = start_session();
  raise_conversation(session);
  supervisor.hung_uids = {first_uid};
  send_from_client(session, make_call(1));
  EXPECT_EQ(supervisor.count_requests<ipc::RaiseLabel>(), 1);
  EXPECT_EQ(read_at_server(*session.compartment), "");

  supervisor.hung_uids.clear();
  run_until_idle();
  EXPECT_EQ(session.compartment->state.label, finance.bits());
  EXPECT_EQ(read_at_server(*session.compartment), make_call(1));
}

TEST_F(RelayTest, RaisesConversationWhenForwardingLabelledResult) {
  TestSession& session = start_session();
  send_from_client(session, make_call(1));
  supervisor.report_flow(make_finance_read(*session.compartment));
  send_from_server(*session.compartment, make_result(1));
  EXPECT_TRUE(contains(read_at_client(session), "server output"));
  EXPECT_EQ(conversations.at(session.conversation).label, finance);
}

TEST_F(RelayTest, DeniesCallWhenRaiseIsRefused) {
  TestSession& session = start_session();
  raise_conversation(session);
  supervisor.raise_verdict = PAPC_HELD;
  send_from_client(session, make_call(1));
  EXPECT_EQ(read_at_server(*session.compartment), "");
  EXPECT_TRUE(contains(read_at_client(session), R"("isError":true)"));
  EXPECT_EQ(audit_store.tally().refusals.at("not-raised"), 1);
  EXPECT_FALSE(session.exit_status);
}

TEST_F(RelayTest, ForwardsNothingWhileSetLeaseIsPending) {
  TestSession& session = start_session({.principal = "writer"});
  TestSession& command = start_session({.principal = "writer", .server = exec_server});
  supervisor.hung_uids = {first_uid};
  grant_finance(session, 60);
  bool is_applied = false;
  leases.wait_until_applied(session.conversation, [&] { is_applied = true; });
  send_from_client(session, make_call(1));
  send_from_client(command, "input");
  EXPECT_EQ(read_at_server(*session.compartment), "");
  EXPECT_EQ(read_at_server(*command.compartment), "");
  EXPECT_FALSE(is_applied);

  supervisor.hung_uids.clear();
  run_until_idle();
  EXPECT_TRUE(is_applied);
  EXPECT_EQ(read_at_server(*session.compartment), make_call(1));
  EXPECT_EQ(read_at_server(*command.compartment), "input");
}

TEST_F(RelayTest, BuffersBatchWhileSetLeaseIsPending) {
  TestSession& session = start_session({.principal = "writer"});
  const std::string batch = R"([{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","id":2,"method":"ping"}])"
                            "\n";
  supervisor.hung_uids = {first_uid};
  grant_finance(session, 60);
  send_from_client(session, batch);
  send_from_client(session, make_call(3));
  EXPECT_EQ(read_at_server(*session.compartment), "");

  supervisor.hung_uids.clear();
  run_until_idle();
  EXPECT_EQ(read_at_server(*session.compartment), batch + make_call(3));
}

TEST_F(RelayTest, DeliversNarrowingResultAfterEveryCompartmentAcknowledges) {
  TestSession& reader = start_session();
  TestSession& sibling = start_session();
  send_from_client(reader, make_call(1));
  send_from_client(sibling, make_call(2));
  supervisor.hung_uids = {first_uid};
  for (TestSession* session : {&reader, &sibling}) supervisor.report_flow(make_external_read(*session->compartment));
  send_from_server(*reader.compartment, make_result(1));
  // The conversation is narrowed by now, so this result causes no request of its own.
  send_from_server(*sibling.compartment, make_result(2));
  EXPECT_TRUE(conversations.at(reader.conversation).is_narrowed());
  EXPECT_EQ(supervisor.count_requests<ipc::SetLease>(), 2);
  EXPECT_EQ(read_at_client(reader), "");
  EXPECT_EQ(read_at_client(sibling), "");

  supervisor.hung_uids.clear();
  run_until_idle();
  EXPECT_EQ(sibling.compartment->state.denied, PAPC_EXTERNAL | PAPC_SHARED);
  EXPECT_EQ(read_at_client(reader), make_result(1));
  EXPECT_EQ(read_at_client(sibling), make_result(2));
}

TEST_F(RelayTest, DeliversNarrowingCommandOutputAfterAcknowledgement) {
  TestSession& command = start_session({.server = exec_server});
  supervisor.hung_uids = {first_uid};
  supervisor.report_flow(make_external_read(*command.compartment));
  send_from_server(*command.compartment, "page\n");
  EXPECT_TRUE(conversations.at(command.conversation).is_narrowed());
  EXPECT_EQ(read_at_client(command), "");

  supervisor.hung_uids.clear();
  run_until_idle();
  EXPECT_EQ(read_at_client(command), "page\n");
}

TEST_F(RelayTest, ResetsConnectionsAfterNarrowing) {
  TestSession& session = start_session();
  session.compartment->state.connected = 1;
  leases.set_term(session.conversation, {.cause = "test"}, 0, {.uid = first_uid});
  EXPECT_EQ(supervisor.count_requests<ipc::ResetConnections>(), 0);
  run_until_idle();
  EXPECT_EQ(supervisor.count_requests<ipc::ResetConnections>(), 1);
  EXPECT_FALSE(leases.is_pending(session.conversation));
}

TEST_F(RelayTest, EndsSessionWhenSetLeaseFails) {
  TestSession& session = start_session({.principal = "writer"});
  supervisor.fails_set_lease = true;
  supervisor.hung_uids = {first_uid};
  grant_finance(session, 60);
  send_from_client(session, make_call(1));
  supervisor.hung_uids.clear();
  run_until_idle();
  EXPECT_EQ(session.exit_status, failure_status);
  EXPECT_TRUE(contains(session.error, "injected SetLease error"));
  EXPECT_EQ(session.compartment->signals, std::vector{SIGKILL});
  EXPECT_EQ(read_at_server(*session.compartment), "");
}

TEST_F(RelayTest, FinishesWithServerStatusWhenServerExitsDuringCall) {
  TestSession& session = start_session();
  send_from_client(session, make_call(1) + make_call(2));
  ASSERT_TRUE(write_all(session.compartment->server_streams[STDOUT_FILENO].get(), make_result(1)));
  supervisor.report_exit(*session.compartment, 3);
  run_until_idle();
  EXPECT_EQ(read_at_client(session), make_result(1));
  EXPECT_EQ(session.exit_status, 3);
  EXPECT_EQ(session.error, "");
  EXPECT_TRUE(session.compartment->is_released);
}

TEST_F(RelayTest, ReportsReasonWhenWorkerIsKilledDuringCalls) {
  TestSession& session = start_session();
  TestSession& command = start_session({.server = exec_server});
  TestSession& neighbour = start_session({.uid = second_uid});
  send_from_client(session, make_call(1));
  send_from_client(neighbour, make_call(1));
  raise_conversation(command);
  supervisor.hung_uids = {first_uid};
  send_from_client(command, "input that waits for a raise");
  supervisor.kill_worker(first_uid, "worker timeout");
  run_until_idle();
  for (const TestSession* ended : {&session, &command}) {
    EXPECT_EQ(ended->exit_status, failure_status);
    EXPECT_TRUE(contains(ended->error, "worker timeout"));
  }
  send_from_server(*neighbour.compartment, make_result(1));
  EXPECT_EQ(read_at_client(neighbour), make_result(1));
}

TEST_F(RelayTest, HungWorkerDoesNotDelayAnotherUser) {
  TestSession& blocked = start_session();
  TestSession& neighbour = start_session({.uid = second_uid});
  supervisor.hung_uids = {first_uid};
  for (TestSession* session : {&blocked, &neighbour}) {
    raise_conversation(*session);
    leases.set_term(session->conversation, {.cause = "test"}, 0, {.uid = session->conversation.uid});
    send_from_client(*session, make_call(1));
  }
  EXPECT_EQ(read_at_server(*blocked.compartment), "");
  EXPECT_EQ(read_at_server(*neighbour.compartment), make_call(1));
  send_from_server(*neighbour.compartment, make_result(1));
  EXPECT_TRUE(contains(read_at_client(neighbour), "server output"));
}

TEST_F(RelayTest, ExceptionInFlowHandlerEndsOnlyItsSession) {
  TestSession& failing = start_session();
  TestSession& other = start_session();
  supervisor.throws_on_find_held_file = true;
  supervisor.report_flow({.compartment = failing.compartment->id, .op = PAPC_OP_READ, .verdict = PAPC_HELD});
  // The other session's call drains that flow.
  send_from_client(other, make_call(1));
  EXPECT_EQ(failing.exit_status, failure_status);
  EXPECT_EQ(failing.error, "injected FindHeldFile error");
  EXPECT_FALSE(other.exit_status);
  EXPECT_EQ(read_at_server(*other.compartment), make_call(1));
}

TEST_F(RelayTest, ExceptionInTimerEndsOnlyItsSession) {
  TestSession& failing = start_session();
  TestSession& other = start_session();
  auto timer = failing.session->get_error_boundary().make_timer([] { throw std::runtime_error("injected error"); });
  timer->arm_after(1s);
  advance_clock(1s);
  EXPECT_EQ(failing.error, "injected error");
  EXPECT_FALSE(other.exit_status);
}

TEST_F(RelayTest, RemovesGrantAtItsDeadline) {
  TestSession& session = start_session({.principal = "writer"});
  grant_finance(session, 90);
  advance_clock(89s);
  EXPECT_EQ(session.compartment->state.clearance, finance.bits());
  advance_clock(1s);
  EXPECT_EQ(session.compartment->state.clearance, 0);
  EXPECT_TRUE(conversations.at(session.conversation).terms.empty());
}

TEST_F(RelayTest, ReleasesReplicaAfterIdleTimeout) {
  TestSession& session = start_session({.server = "mail"});
  supervisor.report_flow(make_finance_read(*session.compartment));
  raise_conversation(session);
  send_from_client(session, make_call(1, "send"));
  ASSERT_EQ(supervisor.compartments.size(), 2);
  FakeCompartment& replica = supervisor.compartments.rbegin()->second;
  EXPECT_EQ(replica.state.label, 0);
  EXPECT_EQ(read_at_server(*session.compartment), "");
  EXPECT_TRUE(contains(read_at_server(replica), R"("name":"send")"));
  send_from_server(replica, make_result(1));
  EXPECT_TRUE(contains(read_at_client(session), "server output"));

  // It is kept as the spare for 10 minutes after a tool call, and idle backends are checked each minute.
  advance_clock(9min);
  EXPECT_FALSE(replica.is_released);
  advance_clock(2min);
  EXPECT_TRUE(replica.is_released);
  EXPECT_FALSE(session.compartment->is_released);
}

TEST_F(RelayTest, TerminatesServerThatOutlivesItsClient) {
  TestSession& session = start_session();
  session.compartment->client_streams[STDIN_FILENO].reset();
  run_until_idle();
  advance_clock(2s);
  EXPECT_EQ(session.compartment->signals, std::vector{SIGTERM});
  advance_clock(2s);
  EXPECT_EQ(session.exit_status, 128 + SIGKILL);
}

// The control for ObserveTest.ForwardsResultAboveClearance.
TEST_F(RelayTest, ReplacesResultAboveClearance) {
  TestSession& session = start_session({.principal = "writer"});
  send_from_client(session, make_call(1));
  supervisor.report_flow(make_finance_read(*session.compartment));
  send_from_server(*session.compartment, make_result(1));
  const std::string response = read_at_client(session);
  EXPECT_TRUE(contains(response, "Ask finance."));
  EXPECT_FALSE(contains(response, "server output"));
}

class ObserveTest : public RelayFixture {
 protected:
  ObserveTest() : RelayFixture(true) {}
};

TEST_F(ObserveTest, ForwardsResultAboveClearance) {
  TestSession& session = start_session({.principal = "writer"});
  EXPECT_TRUE(contains(read_available(session.compartment->client_streams[STDERR_FILENO]), observing_notice));
  send_from_client(session, make_call(1));
  supervisor.report_flow(make_finance_read(*session.compartment));
  send_from_server(*session.compartment, make_result(1));
  EXPECT_TRUE(contains(read_at_client(session), "server output"));
  EXPECT_EQ(audit_store.tally().let_through.at("abstract"), 1);
}

TEST_F(ObserveTest, ForwardsCallAfterOverruledRaise) {
  TestSession& session = start_session();
  raise_conversation(session);
  supervisor.raise_verdict = PAPC_HELD;
  send_from_client(session, make_call(1));
  EXPECT_EQ(read_at_server(*session.compartment), make_call(1));
  EXPECT_EQ(audit_store.tally().let_through.at("held-file"), 1);
}

}  // namespace
}  // namespace papc
