papc_library(mediator papc_audit papc_ipc papc_labeling papc_mcp papc_mediation)
target_compile_definitions(papc_mediator PRIVATE PAPC_VERSION="${PROJECT_VERSION}")

# Each layer is one unity file.
set_target_properties(papc_mediator PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(layer process control relay session state)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  target_sources(papc_mediator PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${layer})
endforeach()

papc_executable(papc-mediator main.cpp)
target_link_libraries(papc-mediator papc_mediator)
