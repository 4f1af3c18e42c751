papc_library(labeling papc_policy_model papc_bpf papc_ipc PkgConfig::sodium spdlog::spdlog)
