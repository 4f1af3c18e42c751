#include "enforcement/lsm/lsm_hooks.h"

#include <bpf/btf.h>
#include <gmock/gmock.h>

#include <memory>

#include "base/error.h"

namespace papc {
namespace {

// BTF that declares the hook `name`, with pointers to const structs of these names as its parameters.
std::unique_ptr<btf, void (*)(btf*)> declare_hook(const std::string& name, const std::vector<const char*>& structs) {
  std::unique_ptr<btf, void (*)(btf*)> types(btf__new_empty(), btf__free);
  std::vector<int> parameter_types;
  parameter_types.reserve(structs.size());
  for (const char* struct_name : structs) {
    parameter_types.push_back(
        btf__add_ptr(types.get(), btf__add_const(types.get(), btf__add_struct(types.get(), struct_name, 0))));
  }
  const int prototype = btf__add_func_proto(types.get(), 0);
  for (const int type : parameter_types) btf__add_func_param(types.get(), "parameter", type);
  btf__add_func(types.get(), ("bpf_lsm_" + name).c_str(), BTF_FUNC_GLOBAL, prototype);
  return types;
}

TEST(LsmHooks, ArgumentIndexesFollowTheKernelsSignature) {
  std::array<papc_hook, 2> hooks{{{"inode_link", {"dentry", "dentry"}}, {"inode_set_acl", {"dentry"}}}};
  EXPECT_THAT(resolve_hook_arguments(*declare_hook("inode_link", {"dentry", "inode", "dentry"}), hooks),
              testing::ElementsAre("inode_link"));
  EXPECT_THAT(hooks[0].argument_indexes, testing::ElementsAre(0, 2));
  resolve_hook_arguments(*declare_hook("inode_link", {"mnt_idmap", "dentry", "inode", "dentry"}), hooks);
  EXPECT_THAT(hooks[0].argument_indexes, testing::ElementsAre(1, 3));
}

TEST(LsmHooks, AMissingParameterIsAnError) {
  std::array<papc_hook, 1> hooks{{{"inode_create", {"dentry"}}}};
  const auto types = declare_hook("inode_create", {"mnt_idmap", "inode", "path"});
  EXPECT_THAT([&] { resolve_hook_arguments(*types, hooks); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("inode_create lacks the dentry parameter")));
}

}  // namespace
}  // namespace papc
