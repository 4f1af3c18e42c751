papc_library(mediation papc_ipc papc_mcp papc_policy nlohmann_json::nlohmann_json PkgConfig::pcre2)
