#include "setup/trial.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace papc::setup {
namespace {

namespace fs = std::filesystem;
using Status = Finding::Status;

constexpr int redirection_failed = 1;  // as bash exits

class Listener {
 public:
  Listener() : socket_(check(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket")) {
    auto* generic = reinterpret_cast<sockaddr*>(&address_);
    socklen_t size = sizeof address_;
    check(bind(socket_.get(), generic, size), "listen on loopback");
    check(listen(socket_.get(), 8), "listen on loopback");
    check(getsockname(socket_.get(), generic, &size), "listen on loopback");
  }
  uint16_t port() const { return ntohs(address_.sin_port); }

 private:
  Fd socket_;
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

class Scratch {
 public:
  Scratch() {
    if (mkdtemp(path_.data()) == nullptr) fail("make a directory in /var/tmp");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code left_behind;
    fs::remove_all(path_, left_behind);
  }
  std::string operator/(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

 private:
  std::string path_ = "/var/tmp/papc-doctor-XXXXXX";
};

constexpr std::string_view trial_policy = R"({{
  "version": 1,
  "owners": {{ "trial": {{}} }},
  "principals": {{ "cleared": {{ "users": [0], "clearance": ["trial"] }}, "uncleared": {{ "users": [0] }} }},
  "places": [{{ "path": "secret", "label": ["trial"] }}, {{ "path": "open", "writable": true }}],
  "peers": [{{ "address": "127.0.0.1:{}" }}]
}})";

// Each control is the same act with nothing against it.
Finding try_acts(const Scratch& scratch, uint16_t port) {
  const std::string read = R"(read -r word <"$0secret")";
  const std::string write = R"(echo "$word" >"$0open/copy")";
  const std::string connect = fmt::format(": >/dev/tcp/127.0.0.1/{}", port);
  int conversations = 0;
  const auto run = [&](const char* principal, const std::string& script) {
    const RunOptions options{
        .principal = principal, .conversation = std::to_string(++conversations), .socket = scratch / "socket"};
    return run_confined(options, {}, script, scratch / "");
  };
  struct Act {
    const char* what;
    std::string control;
    const char* principal;
    std::string script;
  };
  for (const Act& act : {Act{"a read with no clearance", read, "uncleared", read},
                         {"a write of labelled data to a lower file", write, "cleared", read + " || exit 9; " + write},
                         {"a connection after a labelled read", connect, "cleared", read + " || exit 9; " + connect}}) {
    const Outcome control = run("cleared", act.control);
    const Outcome trial = run(act.principal, act.script);
    if (trial.status == 0) {
      return {"refusal", Status::fault, fmt::format("{} was NOT refused", act.what),
              "Do not rely on papc on this kernel, and report it with this output"};
    }
    if (control.status != 0 || trial.status != redirection_failed) {
      return {"refusal", Status::fault,
              fmt::format("{} could not be tried: {}", act.what, (control.status != 0 ? control : trial).complaint())};
    }
  }
  return {"refusal", Status::ok,
          "a trial daemon refused an uncleared read, and a write and a connection after a labelled one"};
}

}  // namespace

Outcome run_confined(const RunOptions& options, const std::optional<Account>& account, const std::string& script,
                     const std::string& argument) {
  return Subprocess({{this_program, "exec", "--socket", fs::absolute(options.socket), "--as", options.principal,
                      "--conversation", options.conversation.empty() ? "papc-trial" : options.conversation, "--",
                      "bash", "--norc", "-c", script, argument},
                     account})
      .finish();
}

bool needs_principal(const Outcome& outcome) { return outcome.errors.contains("Choose one with --as"); }

Findings try_this_host() {
  const Scratch scratch;
  const Listener listener;
  write_file(scratch / "policy.json", fmt::format(trial_policy, listener.port()));
  write_file(scratch / "secret", "trial\n");
  check(mkdir((scratch / "open").c_str(), 0700), "make a directory");
  Subprocess daemon({{this_program, "daemon", "--policy", scratch / "policy.json", "--state", scratch / "state",
                      "--socket", scratch / "socket"}});
  while (access((scratch / "socket").c_str(), F_OK) != 0 && !daemon.has_ended(std::chrono::milliseconds(5))) {
  }
  // The socket is there before the daemon listens on it, and that is before the engine has loaded.
  const Outcome ready =
      Subprocess({{this_program, "status", "--json", "--wait", "0.2", "--socket", scratch / "socket"}}).finish();
  if (ready.status != 0) {
    return {
        {"engine", Status::fault, "no engine can enforce here: " + daemon.finish(std::chrono::seconds(5)).complaint()}};
  }
  const auto status = nlohmann::json::parse(ready.output);
  return {{"engine", Status::ok,
           fmt::format("this host gets {}: {}", status.value("engine", ""), status.value("engine_reason", ""))},
          try_acts(scratch, listener.port())};
}

Finding try_daemon(const std::string& socket, const User& user, const std::string& principal, const Policy* policy) {
  std::string path = "/var/tmp/papc-doctor-XXXXXX";
  const auto covers = [&](const Place& place) { return place.writable && is_within(path, place.path); };
  if (policy != nullptr && std::ranges::any_of(policy->places, covers))
    return {"launch", Status::note, "the daemon was not tried, since its policy makes /var/tmp writable"};
  const Account& account = user.caller.account;
  const Fd file(check(mkostemp(path.data(), O_CLOEXEC), "make a file in /var/tmp"));
  const bool is_theirs = fchown(file.get(), account.uid, -1) == 0;
  const Outcome outcome =
      is_theirs ? run_confined({.principal = principal, .socket = socket}, account, R"(echo trial >>"$0")", path)
                : Outcome();
  unlink(path.c_str());
  if (!is_theirs) throw Error("cannot give " + printable(user.id()) + " a file in /var/tmp");
  if (!read_all(file.get()).empty()) {
    return {"launch", Status::fault, "the running daemon did NOT refuse a write to /var/tmp",
            "Unless its policy makes that writable, it is not enforcing. See its log"};
  }
  if (outcome.status != redirection_failed) {
    return {"launch",
            account.uid == 0 || (principal.empty() && needs_principal(outcome)) ? Status::note : Status::fault,
            fmt::format("the daemon starts nothing for {}: {}", printable(user.id()), outcome.complaint())};
  }
  return {"launch", Status::ok,
          fmt::format("the running daemon started a command for {}, and refused its write outside the policy's places",
                      printable(user.id()))};
}

}  // namespace papc::setup
