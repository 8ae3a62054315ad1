# Defines wick::wick and the components that were built.
if(CMAKE_VERSION VERSION_LESS 3.28)
  message(FATAL_ERROR "wick needs CMake 3.28 or newer, and this is ${CMAKE_VERSION}.")
endif()
cmake_policy(VERSION 3.28...4.0)

if(NOT TARGET wick::wick)
  include(${CMAKE_CURRENT_LIST_DIR}/wickTargets.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/mixed_flags.cmake)
  wick_allow_mixed_flags(wick::wick)
  if(TARGET wick::distributed)
    find_library(WICK_MPI_LIBRARY mpi DOC "The MPI that wick::distributed loads")
    if(WICK_MPI_LIBRARY)
      set_property(TARGET wick::distributed APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${WICK_MPI_LIBRARY})
    endif()
  endif()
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
