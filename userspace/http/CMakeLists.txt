find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CURL 7.88 REQUIRED)
papc_library(http papc_mcp Boost::headers PkgConfig::sodium ${CMAKE_DL_LIBS})
file(GLOB sources CONFIGURE_DEPENDS client/*.cpp server/*.cpp)
target_sources(papc_http PRIVATE ${sources})
target_include_directories(papc_http SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})  # client/libcurl.cpp loads the library
target_compile_definitions(papc_http PRIVATE NDEBUG)  # as in mcp, since it changes the layout of simdjson's types
