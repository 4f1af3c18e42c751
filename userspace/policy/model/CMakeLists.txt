papc_library(policy_model papc_base)
