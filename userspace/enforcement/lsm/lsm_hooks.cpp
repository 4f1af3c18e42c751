#include "enforcement/lsm/lsm_hooks.h"

#include <bpf/btf.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace papc {
namespace {

// The name of the type `id`, without its pointers and qualifiers.
std::string_view get_base_type_name(const btf& types, uint32_t id) {
  const btf_type* type = btf__type_by_id(&types, id);
  while (btf_is_ptr(type) || btf_is_mod(type)) type = btf__type_by_id(&types, type->type);
  return btf__name_by_offset(&types, type->name_off);
}

void resolve_arguments(const btf& types, const btf_type& prototype, papc_hook& hook) {
  const std::span parameters(btf_params(&prototype), std::min<size_t>(btf_vlen(&prototype), PAPC_HOOK_MAX_INDEX + 1));
  uint32_t index = 0;
  for (size_t argument = 0; argument < PAPC_HOOK_ARGUMENT_COUNT; ++argument) {
    const std::string_view expected_type = hook.argument_types[argument];
    if (expected_type.empty()) return;
    while (index < parameters.size() && get_base_type_name(types, parameters[index].type) != expected_type) ++index;
    if (index == parameters.size()) {
      throw Error(fmt::format("this kernel's LSM hook {} lacks the {} parameter that papc's BPF LSM programs read",
                              hook.name, expected_type),
                  "Update papc");
    }
    hook.argument_indexes[argument] = index++;
  }
}

}  // namespace

std::set<std::string> resolve_hook_arguments(const btf& kernel_types, std::span<papc_hook> hooks) {
  constexpr std::string_view prefix = "bpf_lsm_";
  std::set<std::string> present;
  const uint32_t type_count = btf__type_cnt(&kernel_types);
  for (uint32_t id = 1; id < type_count; ++id) {
    const btf_type* type = btf__type_by_id(&kernel_types, id);
    if (!btf_is_func(type)) continue;
    const std::string_view name = btf__name_by_offset(&kernel_types, type->name_off);
    if (!name.starts_with(prefix)) continue;
    for (papc_hook& hook : hooks) {
      if (name.substr(prefix.size()) != hook.name) continue;
      resolve_arguments(kernel_types, *btf__type_by_id(&kernel_types, type->type), hook);
      present.emplace(hook.name);
    }
  }
  return present;
}

}  // namespace papc
