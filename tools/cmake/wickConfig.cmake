# Defines wick::wick and the components that were built.
cmake_policy(VERSION 4.0)

if(NOT TARGET wick::wick)
  include(${CMAKE_CURRENT_LIST_DIR}/wickTargets.cmake)
  # Targets of other folders may reach them through this folder's.
  foreach(wick_library IN ITEMS wick::wick wick::signal wick::distributed)
    if(TARGET ${wick_library})
      set_property(TARGET ${wick_library} PROPERTY IMPORTED_GLOBAL TRUE)
    endif()
  endforeach()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/indirect_links.cmake)

# Another package may link wick PUBLIC, and its targets are known only in this folder.
cmake_language(DEFER CALL wick_link_directly_below ${CMAKE_CURRENT_SOURCE_DIR})
