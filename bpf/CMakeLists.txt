find_program(BPF_CLANG NAMES clang-22 clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

# The programs declare the few kernel fields that they read, so one object serves every kernel and architecture.
set(flags -target bpf -std=gnu23 -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter -Werror
          -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
list(JOIN flags "\n" flag_lines)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compile_flags.txt "${flag_lines}\n")

file(GLOB programs CONFIGURE_DEPENDS *.bpf.c)
file(GLOB headers CONFIGURE_DEPENDS *.h)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_custom_command(
    OUTPUT ${name}.skel.h
    COMMAND ${BPF_CLANG} ${flags} -c ${source} -o ${name}.unlinked.o
    COMMAND ${BPFTOOL} gen object ${name}.o ${name}.unlinked.o
    COMMAND ${BPFTOOL} gen skeleton ${name}.o name ${name}_bpf > ${name}.skel.h
    DEPENDS ${source} ${headers})
  list(APPEND skeletons ${CMAKE_CURRENT_BINARY_DIR}/${name}.skel.h)
endforeach()

add_library(papc_bpf INTERFACE ${skeletons})
target_include_directories(papc_bpf INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(papc_bpf SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(papc_bpf INTERFACE PkgConfig::libbpf)
