# editor.h has the modules' interfaces as plain text, for clangd. It finds no comments in a compiled module, and does not
# see an import that comes through a header.

set(wick_interfaces "")
foreach(unit IN ITEMS interface.cppm signal/signal.cppm distributed/interface.cppm)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS modules/${unit})
  file(READ modules/${unit} text)
  string(REGEX REPLACE "\n(export )?(module|import)[a-z .:]*;" "" text "${text}")
  cmake_path(GET unit PARENT_PATH folder)
  if(folder)
    string(REGEX REPLACE "\"([a-z_]+[.]inc)\"" "\"${folder}/\\1\"" text "${text}")
  endif()
  string(APPEND wick_interfaces "${text}\n")
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/editor.h.in editor.h @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/editor.h DESTINATION ${wick_module_dir})
