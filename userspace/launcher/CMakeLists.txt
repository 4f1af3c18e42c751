add_executable(launcher main.cpp)
set_target_properties(launcher PROPERTIES OUTPUT_NAME papc RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
papc_link_statically(launcher papc_client papc_base)
add_dependencies(launcher papc)
