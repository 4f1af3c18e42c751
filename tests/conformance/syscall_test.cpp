// The table of system calls is whole, and the filter holds to it.
#include <gtest/gtest.h>
#include <seccomp.h>

#include <map>

#include "base/text.h"
#include "seccomp/syscall_table.h"
#include "world.h"

namespace papc::test {
namespace {

constexpr int numbers_walked = 1024;  // twice as many as the kernel has given out

std::map<std::string, Treatment> rows_by_name() {
  std::map<std::string, Treatment> rows;
  for (const SyscallRow& row : syscall_table) {
    for (const auto name : split(row.names, ' ')) EXPECT_TRUE(rows.emplace(name, row.treatment).second) << name;
  }
  return rows;
}

std::string name_of_call(uint32_t architecture, int number) {
  const std::unique_ptr<char, void (*)(void*)> name(seccomp_syscall_resolve_num_arch(architecture, number), free);
  return name ? name.get() : "";
}

TEST(SystemCalls, EachHasExactlyOneRow) {
  const auto rows = rows_by_name();
  size_t named = 0;
  for (const uint32_t architecture : {SCMP_ARCH_X86_64, SCMP_ARCH_AARCH64}) {
    for (int number = 0; number < numbers_walked; ++number) {
      const std::string name = name_of_call(architecture, number);
      EXPECT_TRUE(name.empty() || rows.contains(name)) << name;
      named += name.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(named, 600U);
}

TEST(SystemCalls, EachThatIsRefusedOrUnknownGivesEnosys) {
  const World world;
  const auto rows = rows_by_name();
  const auto probe = World::daemon().probe("analyst", World::path());
  std::vector<int> asked;
  for (int number = 0; number < numbers_walked; ++number) {
    const auto row = rows.find(name_of_call(SCMP_ARCH_NATIVE, number));
    // x86-64 keeps its two calls for uprobes from every filter, and itself refuses them outside a probe.
    if ((row != rows.end() && row->second != Treatment::refused) || number == 335 || number == 336) continue;
    probe->tell("call-number " + std::to_string(asked.emplace_back(number)));
  }
  for (const int number : asked) EXPECT_EQ(probe->answer(), "ENOSYS") << number;
}

}  // namespace
}  // namespace papc::test
