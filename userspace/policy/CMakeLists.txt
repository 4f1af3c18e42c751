add_subdirectory(model)
papc_library(policy papc_policy_model papc_matching nlohmann_json::nlohmann_json)

# The built-in profiles are compiled in, so that the binary needs no data files.
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/policies/profiles/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
set(rows "")
foreach(profile ${profiles})
  cmake_path(GET profile STEM name)
  file(READ ${profile} text)
  string(APPEND rows "{\"${name}\", R\"json(${text})json\"},\n")
endforeach()
file(CONFIGURE OUTPUT built_in_profiles.inc CONTENT "@rows@" @ONLY)
target_include_directories(papc_policy PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
