# What `cmake --install` installs, and the Debian package of it.

# Prints `file` from the program's own definitions of its commands, and installs it in `folder`.
function(install_manual format file folder)
  add_custom_command(OUTPUT ${file} COMMAND papc manual ${format} > ${file} DEPENDS papc)
  add_custom_target(manual_${format} ALL DEPENDS ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION share/${folder} ${ARGN})
endfunction()

install(TARGETS launcher DESTINATION bin)
install(TARGETS papc papc-supervisor papc-mediator papc-init DESTINATION libexec/papc)
install_manual(man papc.1 man/man1)
install_manual(bash papc.bash bash-completion/completions RENAME papc)
install_manual(fish papc.fish fish/vendor_completions.d)
install_manual(zsh _papc zsh/site-functions)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/policies/example.jsonc)
file(READ ${PROJECT_SOURCE_DIR}/policies/example.jsonc example)
string(STRIP "${example}" example)
string(REPLACE "\\" "\\e" example "${example}")
string(REPLACE "-" "\\-" example "${example}")
configure_file(papc-policy.5.in papc-policy.5 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/papc-policy.5 DESTINATION share/man/man5)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/policies/ DESTINATION share/papc)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/papc)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/papc)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/papc)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME papc.conf)

# The unit names the program by its path, and the prefix is known only when it is installed.
install(CODE "set(template [[${CMAKE_CURRENT_SOURCE_DIR}/papc.service.in]])")
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  cmake_path(APPEND prefix lib/systemd/system/papc.service OUTPUT_VARIABLE unit)
  cmake_path(APPEND prefix bin/papc OUTPUT_VARIABLE program)
  string(REPLACE "%" "%%" program "${program}")
  message(STATUS "Installing: $ENV{DESTDIR}${unit}")
  configure_file("${template}" "$ENV{DESTDIR}${unit}" @ONLY NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
]])

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The papc authors <papc@packages.invalid>" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "host agent that labels and confines MCP servers")
set(CPACK_PACKAGE_DESCRIPTION
"papc runs unmodified MCP tool servers so that one owner's data cannot reach a
file, a network peer or an agent that the owner has not cleared. The kernel
labels what a server reads, and refuses what it may not write.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers | systemd-sysusers")
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libcurl4 (>= 7.88)")  # loaded with dlopen
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", sse4.2-support")
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/finish.cmake)

# The linker lists what it read, so that the package can name each library that is inside the program.
foreach(program papc papc-supervisor papc-mediator papc-init launcher)
  list(APPEND CPACK_PAPC_LINKED ${CMAKE_CURRENT_BINARY_DIR}/${program}.d)
  target_link_options(${program} PRIVATE LINKER:--dependency-file=${CMAKE_CURRENT_BINARY_DIR}/${program}.d)
endforeach()
include(CPack)
