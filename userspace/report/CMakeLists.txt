papc_library(report papc_base nlohmann_json::nlohmann_json PkgConfig::sodium)
target_compile_definitions(papc_report PRIVATE PAPC_VERSION="${PROJECT_VERSION}")

# The page is compiled in, so that the binary needs no data files. Joins the files of page/ into the constant `name`.
function(embed name)
  set(joined "")
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
    file(READ page/${file} text)
    string(APPEND joined "${text}")
  endforeach()
  set(constants "${constants}constexpr std::string_view ${name} = R\"asset(${joined})asset\";\n" PARENT_SCOPE)
endfunction()

embed(page_html page.html)
embed(page_style page.css)
embed(page_script data.js dom.js focus.js view.js search.js time_range.js filter.js summary.js layout.js
      graph_selection.js graph.js histogram.js timeline.js reasons.js detail.js main.js)
file(CONFIGURE OUTPUT page_assets.inc CONTENT "@constants@" @ONLY)
target_include_directories(papc_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
