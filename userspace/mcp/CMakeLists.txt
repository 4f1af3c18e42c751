papc_library(mcp papc_base simdjson::simdjson nlohmann_json::nlohmann_json)
target_compile_definitions(papc_mcp PRIVATE NDEBUG)  # or simdjson's iterators check their own use at each step
