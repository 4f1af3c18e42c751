papc_library(isolation papc_labeling papc_ipc PkgConfig::libmnl)
