papc_library(matching papc_base PkgConfig::vectorscan PkgConfig::pcre2)
