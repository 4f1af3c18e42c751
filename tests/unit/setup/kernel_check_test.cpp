#include "setup/kernel_check.h"

#include <gmock/gmock.h>

namespace papc::setup {
namespace {

using Status = Finding::Status;

KernelFacts complete_kernel() {
  return {
      .release = "6.12.9-amd64",
      .config =
          "CONFIG_CGROUP_BPF=y\nCONFIG_INET_DIAG_DESTROY=y\nCONFIG_FANOTIFY_ACCESS_PERMISSIONS=y\nCONFIG_BPF_LSM=y\n",
      .active_modules = "capability,bpf",
      .seccomp_actions = "errno user_notif allow\n",
      .has_btf = true,
      .has_namespaces = true};
}

Finding only_complaint(const KernelFacts& facts) {
  Findings findings = check_kernel(facts);
  std::erase_if(findings, [](const Finding& finding) { return finding.status == Status::ok; });
  EXPECT_EQ(findings.size(), 1);
  return findings.at(0);
}

TEST(KernelCheck, AddsBpfToTheActiveModulesInEachDistributionsWay) {
  const std::pair<const char*, const char*> cases[] = {
      {"VERSION_ID=22\nID=linuxmint\nID_LIKE=\"ubuntu debian\"\n", "update-grub"},
      {"ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n", "grubby"},
      {"ID=\"opensuse-leap\"\n", "grub2-mkconfig"},
      {"", "kernel's command line"},
  };
  for (const auto& [os_release, tool] : cases) {
    KernelFacts facts = complete_kernel();
    facts.active_modules = "capability,yama,apparmor";
    facts.os_release = os_release;
    EXPECT_THAT(only_complaint(facts).remedy,
                testing::AllOf(testing::HasSubstr(tool), testing::HasSubstr("lsm=capability,yama,apparmor,bpf")));
  }
}

TEST(KernelCheck, FaultsOnlyWhatBothEnginesNeed) {
  KernelFacts facts = complete_kernel();
  facts.release = "5.15.0-91-generic";
  facts.os_release = "ID=ubuntu\n";
  EXPECT_EQ(only_complaint(facts).status, Status::fault);
  EXPECT_THAT(only_complaint(facts).remedy, testing::HasSubstr("linux-generic-hwe"));

  facts = complete_kernel();
  facts.config.replace(facts.config.find("CONFIG_BPF_LSM"), std::string::npos, "# CONFIG_BPF_LSM is not set\n");
  EXPECT_EQ(only_complaint(facts).check, "bpf-lsm");
  EXPECT_EQ(only_complaint(facts).status, Status::note);

  facts.config.clear();
  for (const Finding& finding : check_kernel(facts)) EXPECT_LE(finding.status, Status::note);
}

}  // namespace
}  // namespace papc::setup
