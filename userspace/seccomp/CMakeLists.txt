# The filters are constants, so they are compiled here, and no process of the daemon loads libseccomp.
papc_library(seccomp papc_base PkgConfig::libseccomp)
add_executable(compile_seccomp_programs main.cpp)
target_link_libraries(compile_seccomp_programs papc_seccomp)

set(header ${CMAKE_CURRENT_BINARY_DIR}/seccomp_programs.h)
add_custom_command(OUTPUT ${header} COMMAND compile_seccomp_programs ${header} DEPENDS compile_seccomp_programs)
add_library(papc_seccomp_programs INTERFACE ${header})
target_include_directories(papc_seccomp_programs SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
