#include "supervisor/mount_config.h"

#include "base/error.h"
#include "base/text.h"

namespace papc {

MountConfig make_mount_config(const SupervisorContext& context, std::string_view tmp_names,
                              const std::vector<PathRule>& rules) {
  MountConfig config{.is_read_only = context.engine_provider.emulates_changes() && context.mode.is_enforcing(),
                     .has_read_only_sys = !context.mode.is_enforcing()};
  const auto add_tmp_entry = [&](std::string_view below_tmp) {
    const std::string_view name = below_tmp.substr(0, below_tmp.find('/'));
    if (name != "." && name != "..") config.host_tmp_entries.insert("/tmp/" + std::string(name));
  };
  std::ranges::for_each(split(tmp_names, '/'), add_tmp_entry);
  for (const PathRule& rule : rules) {
    if (rule.path == "/" && (rule.place.flags & PAPC_WRITABLE) != 0 && config.is_read_only)
      throw Error("the portable engine cannot hold / as a writable place", "List the directories below it instead");
    if (rule.path == "/tmp") config.has_private_tmp = false;
    if (rule.path.starts_with("/tmp/")) add_tmp_entry(std::string_view(rule.path).substr(sizeof "/tmp"));
  }
  return config;
}

void add_hosts_file(const SupervisorContext& context, MountConfig& config, std::vector<PathRule>& rules) {
  const std::string path = get_hosts_path(context.state_path);
  if (!std::ranges::contains(context.policy.peers, Peer::Kind::host_name, &Peer::kind) ||
      std::ranges::contains(rules, path, &PathRule::path))
    return;
  config.binds["/etc/hosts"] = path;
  rules.push_back({path, {0, PAPC_LISTED | PAPC_QUIET}});
}

}  // namespace papc
