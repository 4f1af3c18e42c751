#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cli/requests.h"
#include "cli/setup.h"
#include "setup/client_check.h"
#include "setup/git_history.h"
#include "setup/kernel_check.h"
#include "setup/secrets.h"
#include "setup/trial.h"

namespace papc::cli {
namespace {

class Doctor {
 public:
  using Status = setup::Finding::Status;

  Doctor(const Common& common, const DoctorOptions& options)
      : common_(common),
        options_(options),
        user_(setup::user_with_id(options.user.empty() ? setup::real_uid() : uid_of(options.user))),
        daemon_(daemon_status(common, no_daemon_)) {}

  int run() {
    report(setup::check_kernel(setup::KernelFacts::read()));
    if (geteuid() == 0) {
      attempt("refusal", setup::try_this_host);
    } else {
      report({{"refusal", Status::note, "only root can try the engines, and each kind of refusal",
               "Run `sudo papc doctor`"}});
    }
    read_policy();
    const std::set<std::string> roots = at_hand();
    const setup::Findings history = policy_ ? setup::check_git_history(*policy_, user_.caller.home) : setup::Findings();
    setup::drop_root_to(user_);
    const setup::ClientSurvey clients(user_, projects(roots));
    check_daemon(clients.first_wrapped());
    report(
        clients.check_servers(std::filesystem::absolute(common_.socket).lexically_normal(), Common().socket, policy()));
    report(clients.check_conversations());
    if (policy_) {
      for (const std::string& project : roots) report(setup::check_new_secrets(*policy_, user_.caller.home, project));
      report(history);
    }
    if (!common_.json) fmt::print("\nFaults: {}. Warnings: {}.\n", counts_[Status::fault], counts_[Status::warning]);
    return counts_[Status::fault] == 0 ? 0 : 1;
  }

 private:
  const Policy* policy() const { return policy_ ? &*policy_ : nullptr; }

  void report(const setup::Findings& findings) {
    for (const auto& [check, status, detail, remedy] : findings) {
      ++counts_[status];
      const char* name = std::array{"ok", "note", "warning", "fault"}.at(static_cast<size_t>(status));
      if (common_.json) {
        const nlohmann::ordered_json object{{"check", check}, {"status", name}, {"detail", detail}, {"remedy", remedy}};
        fmt::print("{}\n", object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
        continue;
      }
      fmt::print("{:<8} {:<13} {}\n", status == Status::fault ? "FAULT" : name, check, detail);
      if (!remedy.empty()) fmt::print("{:<22} {}\n", "", remedy);
    }
    static_cast<void>(fflush(stdout));
  }

  void attempt(const char* check, const std::function<setup::Findings()>& trial) {
    try {
      report(trial());
    } catch (const Error& error) {
      report({{check, Status::fault, std::string("the trial could not be made: ") + error.what()}});
    }
  }

  void read_policy() {
    const bool is_named = !options_.policy.empty();
    const std::string file = is_named              ? options_.policy
                             : daemon_.is_object() ? daemon_.value("policy", "")
                                                   : service_policy;
    if (!is_named && access(file.c_str(), R_OK) != 0) {
      const bool is_closed = errno == EACCES;
      return report(
          {{"policy", Status::warning,
            fmt::format("{} {}, so git's history was not searched", printable(file),
                        is_closed ? "is closed to this user" : "does not exist"),
            is_closed ? "Run `sudo papc doctor`" : "Propose one with `papc init`, or name yours with --policy"}});
    }
    try {
      policy_ = load_policy(file);
    } catch (const Error& error) {
      return report({{"policy", Status::fault, error.what()}});
    }
    report({{"policy", Status::ok, printable(file) + " is valid"}});
    for (const std::string& warning : policy_->warnings) report({{"policy", Status::note, warning}});
  }

  std::set<std::string> at_hand() const {
    std::set<std::string> roots{setup::project_root(".", user_.home)};
    for (const std::string& project : options_.projects) roots.insert(std::filesystem::canonical(project));
    return roots;
  }

  std::vector<std::string> projects(const std::set<std::string>& roots) const {
    std::vector<std::string> directories{"."};
    directories.append_range(roots);
    for (const Place& place : policy_ ? std::span(policy_->places) : std::span<const Place>()) {
      if (place.writable) directories.push_back(expand_home(place.path, user_.caller.home));
    }
    return directories;
  }

  void check_daemon(const setup::ConfiguredServer* wrapped) {
    if (!daemon_.is_object()) {
      return report({{"daemon", wrapped != nullptr ? Status::fault : Status::warning,
                      "nothing is protected, and no wrapped server starts: " + no_daemon_}});
    }
    if (!daemon_.value("enforcing", true)) {
      return report({{"daemon", Status::fault,
                      "the daemon is NOT enforcing: it only records what it would refuse, so nothing is protected",
                      "Start it without --observe"}});
    }
    report({{"daemon", Status::ok,
             fmt::format("papc {} is enforcing with {}: {}", daemon_.value("version", ""), daemon_.value("engine", ""),
                         daemon_.value("engine_reason", ""))}});
    if (const std::string audit = daemon_.value("audit", ""); audit != "recording")
      report({{"audit", Status::fault, "calls are refused, since the audit cannot be written: " + audit}});

    std::string principal = options_.principal;
    if (principal.empty() && policy_ && !user_.principals(*policy_).empty())
      principal = user_.principals(*policy_).front();
    if (principal.empty() && wrapped != nullptr) principal = wrapped->run.principal;
    attempt("launch", [&] { return setup::Findings{setup::try_daemon(common_.socket, user_, principal, policy())}; });
  }

  const Common& common_;
  const DoctorOptions& options_;
  const setup::User user_;
  std::string no_daemon_;
  const nlohmann::json daemon_;
  std::optional<Policy> policy_;
  std::map<Status, int> counts_;
};

}  // namespace

nlohmann::json daemon_status(const Common& common, std::string& why_not) {
  try {
    return answers(common, {{"command", "status"}}).at(0);
  } catch (const Error& error) {
    why_not = error.what();
    return {};
  }
}

int doctor(const Common& common, const DoctorOptions& options) { return Doctor(common, options).run(); }

}  // namespace papc::cli
