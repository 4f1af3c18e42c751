papc_library(storage papc_base PkgConfig::sodium PkgConfig::sqlite ZLIB::ZLIB spdlog::spdlog)
