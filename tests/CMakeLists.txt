find_package(GTest REQUIRED)

# Tests spend their time in the product, so their own code is compiled for build speed.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")

file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(part ${parts})
  file(GLOB sources CONFIGURE_DEPENDS unit/${part}/*.cpp)
  add_executable(${part}_test ${sources})
  target_link_libraries(${part}_test papc_${part} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${part}_test PRIVATE PAPC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME unit.${part} COMMAND ${part}_test)
endforeach()

add_subdirectory(conformance)
# clang-tidy parses these in every run of scripts/test, and `scripts/test all` builds them.
add_subdirectory(bench EXCLUDE_FROM_ALL)
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
