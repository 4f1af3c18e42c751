# Instrumented builds, for scripts/sanitize and scripts/fuzz.
set(PAPC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(PAPC_FUZZ "Link the fuzz targets with libFuzzer. Needs clang" OFF)

if(PAPC_SANITIZE)
  add_compile_options(-fsanitize=${PAPC_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PAPC_SANITIZE})
endif()
if(PAPC_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT PAPC_SANITIZE)
    message(FATAL_ERROR "PAPC_FUZZ needs clang and PAPC_SANITIZE. scripts/fuzz sets both")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
