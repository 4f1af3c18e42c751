# CPack runs this on the installed tree, before it packs it, to add what Debian's policy asks for.
set(root ${CPACK_TEMPORARY_DIRECTORY})
set(doc ${root}/usr/share/doc/papc)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY ${root}/etc/papc ${doc}/notices)
file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)

file(READ ${doc}/LICENSE licence)
file(REMOVE ${doc}/LICENSE)
string(REGEX MATCH "Permission.*\\." licence "${licence}")
string(REPLACE "\n\n" "\n.\n" licence "${licence}")
string(REPLACE "\n" "\n " licence "${licence}")
configure_file(${CMAKE_CURRENT_LIST_DIR}/copyright.in ${doc}/copyright @ONLY)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(${CMAKE_CURRENT_LIST_DIR}/changelog.in ${doc}/changelog @ONLY)

# The libraries inside the programs: the archives that the linker read, and those that are only headers.
run(cat ${CPACK_PAPC_LINKED})
string(REGEX MATCHALL "[ \n]/(usr/)?lib/[^ \n:]+\\.a" archives "${output}")
list(REMOVE_DUPLICATES archives)
file(GLOB headers /usr/include/CLI/CLI.hpp /usr/include/nlohmann/json.hpp /usr/include/boost/version.hpp
     /usr/include/toml++/toml.h /usr/include/fmt/core.h /usr/include/spdlog/spdlog.h /usr/include/simdjson.h)
foreach(part ${archives} ${headers})
  string(STRIP ${part} part)
  file(REAL_PATH ${part} part)
  run(dpkg-query --search ${part})
  string(REGEX MATCH "^[^:]+" package "${output}")
  run(dpkg-query --show [[--showformat=${source:Package} (= ${source:Version})\n]] ${package})
  string(REGEX MATCH "^[^\n]+" source "${output}")
  string(REGEX MATCH "^[^ ]+" name "${source}")
  file(COPY_FILE /usr/share/doc/${package}/copyright ${doc}/notices/${name})
  list(APPEND sources "${source}")
endforeach()
list(REMOVE_DUPLICATES sources)
list(SORT sources)

# CPack has no variable for these fields, so they follow another's value. Built-Using is for the licences that oblige
# whoever passes the package on to offer the library's source.
list(JOIN sources ", " all)
set(CPACK_DEBIAN_PACKAGE_PRIORITY "optional\nStatic-Built-Using: ${all}")
list(FILTER sources INCLUDE REGEX "^glibc ")
if(sources)
  list(JOIN sources ", " copyleft)
  string(APPEND CPACK_DEBIAN_PACKAGE_PRIORITY "\nBuilt-Using: ${copyleft}")
endif()

file(GLOB texts ${root}/usr/share/man/*/* ${doc}/notices/*)
run(gzip -9n ${texts} ${doc}/changelog)
run(chmod -R u+w,go=u,go-w ${root})
