find_package(Boost 1.81 REQUIRED CONFIG)
papc_library(ipc papc_base Boost::headers)
target_include_directories(papc_ipc PUBLIC ${PROJECT_SOURCE_DIR}/bpf)
