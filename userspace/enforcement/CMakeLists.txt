papc_library(enforcement papc_isolation)
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
target_sources(papc_enforcement PRIVATE ${sources})
