papc_library(base fmt::fmt PkgConfig::libcap PkgConfig::libevent PkgConfig::utf8proc)
set_source_files_properties(account_lookup.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
