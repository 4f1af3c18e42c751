#include "setup/kernel_check.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "labeling/cgroup_path.h"
#include "setup/text_file.h"

namespace papc::setup {
namespace {

using Status = Finding::Status;

struct Distribution {
  std::string_view id;
  std::string_view new_kernel;
  std::string_view set_modules;  // {} is the list for lsm=
};

constexpr std::string_view with_update_grub =
    "Run `sudo mkdir -p /etc/default/grub.d && echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX lsm={}\"' | sudo tee "
    "/etc/default/grub.d/90-papc.cfg && sudo update-grub`, and reboot";

// A derivative is matched through ID_LIKE. The first is WSL, whose kernel is not its distribution's, and the last any
// other.
constexpr auto distributions = std::to_array<Distribution>({
    {"", "In Windows, run `wsl --update`",
     "In Windows, put `kernelCommandLine=lsm={}` under [wsl2] in %UserProfile%\\.wslconfig, and run `wsl --shutdown`"},
    {"ubuntu", "Run `sudo apt install linux-generic-hwe-$(lsb_release -rs)` on 22.04 or later, and reboot",
     with_update_grub},
    {"debian", "Run `sudo apt install linux-image-$(dpkg --print-architecture)` on Debian 12 or later, and reboot",
     with_update_grub},
    {"fedora", "Run `sudo dnf upgrade kernel` on Fedora, or on RHEL 10 or later, and reboot",
     "Run `sudo grubby --update-kernel=ALL --args=lsm={}`, and reboot"},
    {"suse", "Run `sudo zypper install kernel-default` on Leap 15.6 or later, and reboot",
     "Add lsm={} to GRUB_CMDLINE_LINUX_DEFAULT in /etc/default/grub, run `sudo grub2-mkconfig -o "
     "/boot/grub2/grub.cfg`, "
     "and reboot"},
    {"arch", "Run `sudo pacman -Syu linux`, and reboot",
     "Add lsm={} to the kernel's options in your boot loader (for GRUB, in /etc/default/grub, then `sudo grub-mkconfig "
     "-o /boot/grub/grub.cfg`), and reboot"},
    {"", "Boot a kernel that has it", "Add lsm={} to the kernel's command line, and reboot"},
});

const Distribution& distribution_of(const KernelFacts& facts) {
  if (facts.release.contains("microsoft")) return distributions.front();
  const std::string ids =
      fmt::format("{} {}", field_of(facts.os_release, "ID="), field_of(facts.os_release, "ID_LIKE="));
  for (const Distribution& known : distributions) {
    if (!known.id.empty() && ids.contains(known.id)) return known;
  }
  return distributions.back();
}

struct BuildOption {
  const char* check;
  std::string_view name;
  std::string_view purpose;
  Status if_missing;
};

constexpr auto build_options = std::to_array<BuildOption>({
    {"cgroup-bpf", "CONFIG_CGROUP_BPF", "guards the network", Status::fault},
    {"socket-reset", "CONFIG_INET_DIAG_DESTROY", "resets a connection that a label has cut, where it would hang",
     Status::warning},
    {"fanotify", "CONFIG_FANOTIFY_ACCESS_PERMISSIONS", "is what the portable engine needs", Status::note},
    {"bpf-lsm", "CONFIG_BPF_LSM", "is what the lsm engine needs", Status::note},
});

// zlib reads a plain file as it is.
std::string read_config(const std::string& release) {
  for (const std::string& path : {std::string("/proc/config.gz"), "/boot/config-" + release}) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "re"), gzclose);
    if (!file) continue;
    std::string config(1 << 20, '\0');
    config.resize(std::max(gzread(file.get(), config.data(), config.size()), 0));
    return config;
  }
  return {};
}

Finding check_modules(const KernelFacts& facts) {
  const std::string modules = printable(facts.active_modules.substr(0, facts.active_modules.find('\n')));
  if (modules.empty()) return {"lsm-list", Status::note, "the list of security modules cannot be read"};
  const auto each = split(modules, ',');
  if (std::ranges::contains(each, "bpf")) return {"lsm-list", Status::ok, "bpf is an active security module"};
  return {"lsm-list", Status::note, "bpf is not an active security module, so only the portable engine can run",
          fmt::format(fmt::runtime(distribution_of(facts).set_modules), modules + ",bpf")};
}

}  // namespace

KernelFacts KernelFacts::read() {
  utsname system{};
  uname(&system);
  const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
  KernelFacts facts{
      .release = system.release,
      .config = read_config(system.release),
      .active_modules = head_of("/sys/kernel/security/lsm"),
      .seccomp_actions = head_of("/proc/sys/kernel/seccomp/actions_avail"),
      .os_release = head_of("/etc/os-release"),
      .has_btf = exists("/sys/kernel/btf/vmlinux"),
      .has_namespaces = exists("/proc/self/ns/mnt") && exists("/proc/self/ns/pid") && exists("/proc/self/ns/ipc")};
  try {
    find_own_cgroup_directory(MountTable(read_file("/proc/self/mountinfo")));
  } catch (const Error& error) {
    facts.cgroup_fault = error.what();
  }
  return facts;
}

Findings check_kernel(const KernelFacts& facts) {
  Findings findings;
  const auto need = [&](const char* check, bool has, const std::string& what, Status if_missing) {
    findings.push_back(
        has ? Finding{check, Status::ok, what}
            : Finding{check, if_missing, "missing: " + what, std::string(distribution_of(facts).new_kernel)});
  };
  const std::pair version{to_number(facts.release), to_number(facts.release.substr(facts.release.find('.') + 1))};
  need("kernel", version >= std::pair<uint64_t, uint64_t>{6, 1},
       "Linux 6.1 or later (this is " + printable(facts.release) + ")", Status::fault);
  findings.push_back(facts.cgroup_fault.empty() ? Finding{"cgroup-v2", Status::ok, "cgroup v2 is mounted"}
                                                : Finding{"cgroup-v2", Status::fault, facts.cgroup_fault});
  need("namespaces", facts.has_namespaces, "mount, PID and IPC namespaces", Status::fault);
  need("seccomp", facts.seccomp_actions.contains("user_notif"), "seccomp with notifications", Status::fault);
  for (const BuildOption& option : build_options) {
    const std::string what = fmt::format("{}, which {}", option.name, option.purpose);
    if (facts.config.empty()) {
      findings.push_back({option.check, Status::note, "not known, with no kernel configuration to read: " + what});
    } else {
      need(option.check, field_of(facts.config, std::string(option.name) + "=") == "y", what, option.if_missing);
    }
  }
  need("btf", facts.has_btf, "CONFIG_DEBUG_INFO_BTF, which the lsm engine needs too", Status::note);
  findings.push_back(check_modules(facts));
  return findings;
}

}  // namespace papc::setup
