papc_library(client papc_base nlohmann_json::nlohmann_json)
