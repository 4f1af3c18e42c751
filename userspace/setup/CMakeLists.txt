# toml++ is used as headers alone, so that the binary loads no library for it.
find_path(tomlplusplus_headers toml++/toml.h REQUIRED)
papc_library(setup papc_labeling papc_policy papc_mcp ZLIB::ZLIB)
target_include_directories(papc_setup SYSTEM PRIVATE ${tomlplusplus_headers})
