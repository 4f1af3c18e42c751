# The kinds of target under userspace/.

# Makes the current directory's sources, other than main.cpp, the library papc_<name>. Links the libraries that follow.
function(papc_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(papc_${name} STATIC ${sources})
  target_include_directories(papc_${name} PUBLIC ${PROJECT_SOURCE_DIR}/userspace)
  target_link_libraries(papc_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY PAPC_LIBRARIES papc_${name})
endfunction()

# An executable of libexec/papc. It is built at the top of the build tree, which has the installed layout too.
function(papc_executable name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/papc)
  file(CREATE_LINK ../../${name} ${PROJECT_BINARY_DIR}/libexec/papc/${name} SYMBOLIC)
  # Hosts may have an older C++ library than the compiler's. Each program has its own, hidden from shared libraries.
  if(NOT PAPC_SANITIZE)
    # In a static link, this option would make the C library dynamic.
    target_link_options(${name} PRIVATE $<$<NOT:$<BOOL:$<TARGET_PROPERTY:PAPC_IS_STATIC>>>:-static-libstdc++>
                                        LINKER:--exclude-libs,libstdc++.a)
  endif()
endfunction()

# Links `target` to the papc libraries that follow, and to no shared library, so that it starts sooner.
function(papc_link_statically target)
  if(PAPC_SANITIZE)
    target_link_libraries(${target} ${ARGN})
    return()
  endif()
  # The archives are named as files, which leaves out the shared libraries that only their other parts need.
  foreach(library ${ARGN})
    add_dependencies(${target} ${library})
    target_link_libraries(${target} $<TARGET_FILE:${library}>)
  endforeach()
  target_link_libraries(${target} utf8proc)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/userspace ${PROJECT_SOURCE_DIR}/bpf)
  # A GCC that was built for an older C library refers to these weakly, which would leave them out, and threads too.
  set(thread_calls create join detach once mutex_lock mutex_unlock cond_wait cond_signal cond_broadcast cond_destroy
                   key_create key_delete getspecific setspecific rwlock_rdlock rwlock_wrlock rwlock_unlock)
  list(TRANSFORM thread_calls PREPEND LINKER:--require-defined=pthread_)
  set_target_properties(${target} PROPERTIES PAPC_IS_STATIC ON)
  target_link_options(${target} PRIVATE -static-pie ${thread_calls})
endfunction()
