#include <fmt/core.h>

#include <filesystem>

#include "base/child_process.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/requests.h"
#include "cli/setup.h"
#include "setup/client_check.h"
#include "setup/git_history.h"
#include "setup/proposal.h"
#include "setup/text_file.h"

namespace papc::cli {
namespace {

// The search reads files that `user` controls, so root runs it with that user's credentials.
setup::Proposal propose_as_user(const setup::User& user, const std::vector<std::string>& projects,
                                const std::vector<std::string>& peers) {
  const auto fields = nlohmann::json::from_cbor(run_unprivileged(user.caller.account, [&] {
    const setup::Proposal proposal = setup::propose_policy(user, projects, peers);
    std::string encoded;
    nlohmann::json::to_cbor(
        nlohmann::json::array({proposal.text, proposal.project_secrets, proposal.home_secrets, proposal.notes}),
        encoded);
    return encoded;
  }));
  const std::string text = fields.at(0);
  return {text, parse_policy(text, "the proposed policy"), fields.at(1), fields.at(2), fields.at(3)};
}

void save_proposal(const InitOptions& options, const std::string& text) {
  if (access(options.output.c_str(), F_OK) != 0 && setup::create_file(options.output, text)) return;
  const setup::TextFile present(options.output);
  if (present.text() == text) return;
  if (!options.force) {
    throw Error(printable(options.output) + " exists, and has been left as it is",
                "Add --force to replace it, or leave out --output to see the proposal");
  }
  present.replace(text);
}

void print_next_steps(const InitOptions& options, const setup::User& user, const std::vector<std::string>& projects) {
  const std::string file = setup::shell_word(options.output);
  int count = 0;
  const auto step = [&](std::string_view what, const std::string& command) {
    fmt::print(stderr, "  {}. {:<22}{}\n", ++count, what, command);
  };
  fmt::print(stderr, "Next:\n");
  if (options.output.empty()) {
    step("Save it, if unsaved:", fmt::format("run this again with sudo, and --output {}", service_policy));
  } else if (std::filesystem::absolute(options.output) != service_policy) {
    step("Install it:", fmt::format("sudo install -D -b -m 644 {} {}", file, service_policy));
  }
  step("Start the daemon:",
       fmt::format("sudo systemctl reload-or-restart papc (or: sudo papc daemon --policy {})", service_policy));
  std::string configs;
  for (const std::string& config : setup::ClientSurvey(user, projects).unwrapped_files())
    configs += " " + setup::shell_word(config);
  step("Wrap your servers:",
       "papc wrap" + (configs.empty() ? " FILE, where FILE is your client's, such as .mcp.json" : configs));
  step("Check it all:", "papc doctor");
  fmt::print(stderr,
             "In a project, `papc grant secrets --conversation .` lets the agent read its secrets for an hour,\n"
             "and `papc conversation end .` starts clean.\n");
}

}  // namespace

int init(const InitOptions& options) {
  const setup::User user = setup::user_with_id(options.user.empty() ? setup::real_uid() : uid_of(options.user));
  std::vector<std::string> projects = options.projects;
  if (projects.empty()) projects.push_back(setup::project_root(".", user.home));
  const setup::Proposal proposal = propose_as_user(user, projects, options.peers);
  if (!options.output.empty()) {
    save_proposal(options, proposal.text);
  } else if (!write_all(STDOUT_FILENO, proposal.text)) {
    fail("write the policy");
  }
  fmt::print(stderr, "A policy for {}. Labelled files and folders: {} of secrets, {} of credentials.\n",
             printable(user.id()), proposal.project_secrets, proposal.home_secrets);
  for (const std::string& note : proposal.notes) fmt::print(stderr, "note: {}.\n", note);
  for (const setup::Finding& copy : setup::check_git_history(proposal.policy, user.caller.home)) {
    if (copy.status == setup::Finding::Status::fault)
      fmt::print(stderr, "warning: {}. {}.\n", copy.detail, copy.remedy);
  }
  setup::drop_root_to(user);
  print_next_steps(options, user, projects);
  return 0;
}

}  // namespace papc::cli
