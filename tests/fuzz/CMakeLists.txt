# Each NAME.cpp is the libFuzzer target NAME_fuzz. Without PAPC_FUZZ it is only compiled.
get_property(libraries GLOBAL PROPERTY PAPC_LIBRARIES)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  if(PAPC_FUZZ)
    add_executable(${name}_fuzz ${source})
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer  # and names for daemon.h
      LINKER:--defsym=counters_start=__start___sancov_cntrs,--defsym=counters_end=__stop___sancov_cntrs)
  else()
    add_library(${name}_fuzz OBJECT ${source})
  endif()
  target_link_libraries(${name}_fuzz PRIVATE ${libraries})
endforeach()
