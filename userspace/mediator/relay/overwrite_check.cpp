#include "mediator/relay/overwrite_check.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"

namespace papc {
namespace {

constexpr const char* redacted_file_explanation =
    "this conversation was shown that file with parts withheld, and writing all of it would lose them. Edit the part "
    "that should change, or write to another file";
constexpr const char* placeholder_explanation =
    "this conversation was shown files with parts withheld, the text stands in for such parts, and writing it over an "
    "existing file could lose them. Edit the part that should change, or write to a new file";
constexpr const char* unresolved_path_explanation =
    "this conversation was shown a file with parts withheld, and papc cannot tell whether this path leads to it. Give "
    "the target's absolute path, without \"..\"";
constexpr const char* unlisted_tool_explanation =
    "this conversation was shown a file with parts withheld, and a tool that is not in its server's profile could "
    "overwrite it. Use a listed tool, or add this one to the profile in the policy";
// Each candidate costs a query, so a call with more is assumed to name a redacted file.
constexpr size_t max_path_candidate_count = 1024;

void collect_strings(const nlohmann::json& value, std::vector<std::string>& strings) {
  if (value.is_string()) strings.push_back(value.get<std::string>());
  if (!value.is_structured()) return;
  for (const nlohmann::json& element : value) collect_strings(element, strings);
}

std::vector<std::string> get_strings(std::string_view arguments) {
  std::vector<std::string> strings;
  collect_strings(nlohmann::json::parse(arguments, nullptr, false), strings);
  return strings;
}

// Outside the workspace channel, a target that is no absolute path or file URI is a key, and equals only itself.
bool may_name_file(const Tool& tool, std::string_view target) {
  return target.starts_with('/') || lower_case(target.substr(0, 5)) == "file:" || tool.channel == Channel::workspace;
}

// These paths resolve differently for the server and for the supervisor's helper.
bool is_process_relative(const std::string& target) {
  const std::string normalized = std::filesystem::path(target).lexically_normal();
  return is_within(normalized, "/proc") || is_within(normalized, "/dev");
}

}  // namespace

bool is_move(const Tool& tool) { return tool.effect == Effect::edit && tool.payload.empty() && tool.target.size() > 1; }

std::optional<std::string> check_overwrite(const Policy& policy, const Redactions& redactions, const FileWrite& write) {
  const bool moves = is_move(write.tool);
  // The original file may be moved to any unused path, including its former one.
  if (moves && write.resolved_targets.size() == 2 && write.targets.size() == 2 && !write.is_home_relative &&
      redactions.contains_identity(write.resolved_targets.front()) && !write.resolved_targets.back().path.empty() &&
      write.resolved_targets.back().file_identity.empty()) {
    return {};
  }
  for (size_t index = moves ? 1 : 0; index < write.targets.size(); ++index) {
    const std::string& target = write.targets[index];
    if (redactions.contains_path(target)) return redacted_file_explanation;
    if (!may_name_file(write.tool, target)) continue;
    if (index >= write.resolved_targets.size() || write.resolved_targets[index].path.empty() ||
        write.is_home_relative || is_process_relative(target)) {
      return unresolved_path_explanation;
    }
    const ipc::ResolvedPath& file = write.resolved_targets[index];
    if (redactions.contains_path(file.path) || redactions.contains_identity(file)) return redacted_file_explanation;
    const bool may_be_original = redactions.contains_unknown_file() || redactions.contains_name(file.path);
    if (may_be_original && !file.content_hash.empty() && contains_placeholder(policy, get_strings(write.arguments)))
      return placeholder_explanation;
  }
  return {};
}

std::optional<std::string> check_unlisted_overwrite(const Policy& policy, const Redactions& redactions,
                                                    const Profile& profile, std::string_view arguments) {
  const std::vector<std::string> strings = get_strings(arguments);
  const auto is_workspace_tool = [](const Tool& tool) { return tool.channel == Channel::workspace; };
  if (!strings.empty() && std::ranges::any_of(profile.tools | std::views::values, is_workspace_tool))
    return unlisted_tool_explanation;
  // With no profile, a read cannot be told from a write, so both the file's name and a redacted text must be there.
  const auto may_name_original = [&](const std::string& text) {
    return text.size() < PATH_MAX && redactions.contains_name(text);
  };
  const bool names_original =
      strings.size() > max_path_candidate_count || std::ranges::any_of(strings, may_name_original);
  if (names_original && contains_placeholder(policy, strings)) return redacted_file_explanation;
  return {};
}

}  // namespace papc
