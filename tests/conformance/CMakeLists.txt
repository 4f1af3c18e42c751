# The probe starts once for each run of each case, and under emulation loading a library takes longer than most cases.
add_executable(probe probe.cpp)
target_link_libraries(probe papc_base PkgConfig::libseccomp Threads::Threads)
target_link_options(probe PRIVATE -static-libstdc++ -static-libgcc)

add_library(fault_injection MODULE fault_injection.c)
target_compile_options(fault_injection PRIVATE -std=gnu23)  # C_STANDARD adds no flag, and clang-tidy needs one
target_link_libraries(fault_injection PkgConfig::libbpf ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/probe.cpp$")
add_executable(conformance ${sources})
target_link_libraries(conformance papc_base PkgConfig::libbpf PkgConfig::libseccomp GTest::gmock GTest::gtest_main)
target_compile_definitions(
  conformance PRIVATE PAPC_PROGRAM="$<TARGET_FILE:launcher>" PAPC_PROBE="$<TARGET_FILE:probe>"
                      PAPC_FAULT_LIBRARY="$<TARGET_FILE:fault_injection>")
target_compile_options(conformance PRIVATE -Wno-dangling-else)  # GoogleTest's macros end in an else
add_dependencies(conformance launcher probe fault_injection)
