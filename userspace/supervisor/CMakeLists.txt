papc_library(supervisor papc_enforcement)
papc_executable(papc-supervisor main.cpp)
target_link_libraries(papc-supervisor papc_supervisor)
