#include "cli/state.h"

#include <fmt/format.h>
#include <sysexits.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/daemon.h"
#include "ipc/service_manager.h"
#include "setup/client_check.h"

namespace papc::cli {
namespace {

std::string format_recover_command(const std::string& directory) {
  return "sudo papc state recover" +
         (directory == DaemonOptions().state ? "" : " --state " + setup::shell_word(directory));
}

std::string get_store_path(const std::string& directory, const std::string& name) {
  return directory + "/store/" + name;
}

std::string format_problems(const std::string& directory, const MaintenanceResult& result) {
  std::string text;
  for (const auto& [file, problem] : result.problems)
    text += fmt::format("  {} {}\n", get_store_path(directory, file), problem);
  return text;
}

std::string format_state_remedy(const std::string& directory, const MaintenanceResult& result) {
  if (result.has_newer_format)
    return "A later papc wrote this state. Install that version again, or restore a backup from before the upgrade.";
  return fmt::format("Run `{}`. It keeps the damaged files, and stops if a label could be lost.",
                     format_recover_command(directory));
}

void print_list(std::string_view title, const std::vector<std::string>& lines) {
  if (!lines.empty()) fmt::print("{}\n  {}\n", title, fmt::join(lines, "\n  "));
}

nlohmann::json describe_state(const std::string& directory, const MaintenanceResult& result) {
  nlohmann::json problems = nlohmann::json::array();
  for (const auto& [file, problem] : result.problems)
    problems.push_back({{"file", get_store_path(directory, file)}, {"problem", problem}});
  return {{"state", directory}, {"intact", result.problems.empty()}, {"problems", problems}};
}

void print_state_json(const nlohmann::json& object) {
  fmt::print("{}\n", object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_state_problems(const std::string& directory, const MaintenanceResult& result) {
  fmt::print("The state in {} {}\n{}", directory,
             result.problems.empty() ? "is intact." : "cannot be used:", format_problems(directory, result));
}

StateDirectory open_existing_state(const std::string& directory) {
  if (geteuid() != 0) throw Error("only root may open the state directory", "Use sudo");
  if (!std::filesystem::is_directory(directory) || std::filesystem::is_empty(directory))
    throw Error("there is no state in " + directory, "Give --state the directory that the daemon uses");
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
  return StateDirectory(directory);
}

}  // namespace

int check_state(const Common& common, const std::string& directory) {
  const StateDirectory state = open_existing_state(directory);
  const MaintenanceResult result = run_store_helper(state, check_store);
  if (common.json) {
    print_state_json(describe_state(state.path(), result));
  } else {
    print_state_problems(state.path(), result);
    if (!result.problems.empty()) fmt::print("{}\n", format_state_remedy(state.path(), result));
  }
  return result.problems.empty() ? 0 : 1;
}

int recover_state(const Common& common, const std::string& directory, bool accept_loss) {
  const StateDirectory state = open_existing_state(directory);
  const MaintenanceResult result = run_store_helper(state, [&](const std::string& store, bool was_initialized) {
    return recover_store(store, was_initialized, accept_loss);
  });
  const bool is_recovered = !result.kept_directory.empty();
  const std::string kept = is_recovered ? get_store_path(state.path(), result.kept_directory) : "";
  const int status = is_recovered || result.problems.empty() ? 0 : 1;
  if (common.json) {
    nlohmann::json object = describe_state(state.path(), result);
    object.update(
        {{"recovered", is_recovered}, {"actions", result.actions}, {"losses", result.losses}, {"kept", kept}});
    print_state_json(object);
    return status;
  }
  print_state_problems(state.path(), result);
  if (is_recovered) {
    print_list("Recovered:", result.actions);
    print_list("Accepted with --accept-loss:", result.losses);
    fmt::print(
        "The replaced files are in {}. They hold owners' data: delete them once they are no longer needed.\n"
        "Start the daemon again, as with `sudo systemctl start papc`.\n",
        kept);
  } else if (result.has_newer_format) {
    fmt::print("{}\n", format_state_remedy(state.path(), result));
  } else if (!result.losses.empty()) {
    print_list("Nothing was changed, because:", result.losses);
    print_list("A recovery would give:", result.actions);
    fmt::print(
        "Put the original files back if you have them. Otherwise have every user clear their chats, then run `{} "
        "--accept-loss`.\n",
        format_recover_command(state.path()));
  }
  return status;
}

int report_damaged_state(const DamagedState& damage) {
  const std::string& directory = damage.state_directory;
  const std::string remedy = format_state_remedy(directory, damage.result);
  fmt::print(stderr, "papc: the daemon does not start, because its state cannot be used:\n{}{}\n",
             format_problems(directory, damage.result), remedy);
  const auto& [file, problem] = damage.result.problems.front();
  notify_service_manager(fmt::format("STATUS={} {}. {}", get_store_path(directory, file), problem, remedy));
  return EX_DATAERR;  // papc.service does not restart after this status
}

}  // namespace papc::cli
