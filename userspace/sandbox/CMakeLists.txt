file(GLOB sources CONFIGURE_DEPENDS *.cpp)
papc_executable(papc-init ${sources})
papc_link_statically(papc-init papc_ipc papc_base)
target_link_libraries(papc-init cap)
