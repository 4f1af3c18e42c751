file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(papc ${sources})
target_link_libraries(papc papc_daemon papc_analysis papc_report papc_http papc_setup papc_client CLI11::CLI11)
target_compile_definitions(papc PRIVATE PAPC_VERSION="${PROJECT_VERSION}")
# Hosts may have an older C++ library than the compiler's. The program has its own, hidden from the shared libraries.
if(NOT PAPC_SANITIZE)
  target_link_options(papc PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
endif()
set_target_properties(papc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
