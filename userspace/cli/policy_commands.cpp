// The options of `daemon`, `status` and `policy`.
#include "analysis/flow_simulator.h"
#include "cli/command_line.h"
#include "cli/daemon.h"
#include "cli/state.h"
#include "policy/vocabulary.h"

namespace papc::cli {
namespace {

void add_rollout_commands(CommandLine& line, CLI::App& policy) {
  auto& asked = line.keep<FlowQuery>();
  auto& user = line.keep<std::string>();
  CLI::App* explain = line.add_query(policy, "explain", "Say whether data may go somewhere, and why. Needs no daemon",
                                     [&] { return policy_explain(line.common(), asked, user); });
  explain->add_option("FILE", asked.policy, "The policy file")->required();
  explain->add_option("--from", asked.sources, "A path, peer, owner or item. With none, the data is clean")
      ->allow_extra_args(false);
  explain->add_option("--to", asked.destination, "A path, peer or principal. With none, the principal's own agent");
  explain->add_option("--as", asked.principal, "The principal that acts, if the policy has several");
  explain->add_option("--channel", asked.channel, "The channel, for an item that forbids some")
      ->check(CLI::IsMember(std::vector<std::string>(channel_names.begin(), channel_names.end())));
  explain->add_option("--user", user, "The user whose home ~ is");
  explain->footer(
      "Write path:, peer:, owner:, item: or principal: before a name that could be several. Exits 0 for yes, 1 for no, "
      "and 2 for trouble.");

  auto& file = line.keep<std::string>();
  auto& since = line.keep<std::string>();
  CLI::App* draft =
      line.add(policy, "draft", "Print the policy, with the places and peers that the audit shows it lacks",
               [&] { return policy_draft(line.common(), file, since); });
  draft->add_option("FILE", file, "The policy to start from, if not the daemon's");
  draft->add_option("--since", since, "Only from this time (2027-01-31T09:30Z) or age (15m, 2h, 7d)");
}

}  // namespace

void add_policy_commands(CommandLine& line) {
  auto& options = line.keep<DaemonOptions>();
  auto& wait = line.keep<double>();
  auto& file = line.keep<std::string>();
  CLI::App* daemon = line.add(line.root(), "daemon", "Enforce a policy (as root)", [&] {
    try {
      run_daemon(options, line.common().socket);
    } catch (const DamagedState& damage) {
      return report_damaged_state(damage);
    }
    return 0;
  });
  daemon->add_option("--policy", options.policy, "The policy file")->required();
  daemon->add_option("--state", options.state, "Where the audit, labels and caches are kept")->capture_default_str();
  daemon->add_option("--engine", options.engine, "How the kernel guards files")
      ->check(CLI::IsMember({"auto", "lsm", "portable"}))
      ->capture_default_str();
  daemon->add_flag("--observe", options.observe, "Enforce nothing: record what would be refused, and let it through");
  daemon->add_option("--audit-days", options.audit_days, "How long audit records are kept")
      ->check(CLI::Range(0.00001, 36500.0))
      ->capture_default_str();
  daemon->add_option("--audit-size", options.audit_bytes, "How large the audit may grow before its oldest records go")
      ->transform(CLI::AsSizeValue(false))
      ->check(CLI::Range(uint64_t{1} << 20, uint64_t{1} << 50).description("at least 1MB"))
      ->default_str("4GB");

  line.add_query(line.root(), "status", "Say whether the daemon is ready, and how it enforces",
                 [&] { return status(line.common(), wait); })
      ->add_option("--wait", wait, "Seconds to wait for a daemon that is starting");

  CLI::App& policy = line.group("policy", "Work with policy files");
  line.add_query(policy, "reload", "Have the daemon put its policy file in force again (as root)",
                 [&] { return policy_reload(line.common()); });
  line.add_query(policy, "check", "Check a policy file", [&] { return policy_check(line.common(), file); })
      ->add_option("FILE", file)
      ->required();
  add_rollout_commands(line, policy);
}

}  // namespace papc::cli
