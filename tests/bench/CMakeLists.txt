set(CMAKE_CXX_FLAGS_RELEASE "-O2")

foreach(name audit calls detect flood relay stopwatch)
  add_executable(${name}_bench ${name}.cpp)
  target_link_libraries(${name}_bench papc_base)
endforeach()
target_link_libraries(detect_bench papc_mediation)
target_link_libraries(audit_bench papc_audit)
target_link_libraries(stopwatch_bench papc_seccomp_programs)
