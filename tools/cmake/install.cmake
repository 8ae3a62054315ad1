# The installed package: the libraries, and the module interfaces that each consumer compiles once.

include(CMakePackageConfigHelpers)
set(wick_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/wick)

get_property(libraries GLOBAL PROPERTY wick_libraries)
install(TARGETS ${libraries} EXPORT wick RUNTIME_DEPENDENCY_SET wick_dependencies
        FILE_SET HEADERS FILE_SET CXX_MODULES DESTINATION ${wick_module_dir})

# The tree can be moved, as its libraries look only beside themselves. Compilers such as conda's add folders of their own
# to the search path, which INSTALL_RPATH would leave in.
foreach(library IN LISTS libraries)
  install(CODE "cmake_path(APPEND CMAKE_INSTALL_PREFIX [[${CMAKE_INSTALL_LIBDIR}]] OUTPUT_VARIABLE folder)
                file(RPATH_SET FILE \"\$ENV{DESTDIR}\${folder}/$<TARGET_FILE_NAME:${library}>\"
                     NEW_RPATH [[$ORIGIN:$ORIGIN/wick]])")
endforeach()
set_target_properties(${libraries} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/wick")

if(WICK_INSTALL_DEPENDENCIES)
  set(private_dir ${CMAKE_INSTALL_LIBDIR}/wick)
  # The system's libraries stay the system's, and MPI must be that of the launcher.
  install(RUNTIME_DEPENDENCY_SET wick_dependencies DESTINATION ${private_dir}
          PRE_EXCLUDE_REGEXES "^libmpi" "^ld-linux" "^lib(c|dl|m|pthread|rt)[.]so" POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/")
  if(WICK_CUDA)
    # NVRTC opens this one by name.
    find_package(CUDAToolkit REQUIRED)
    file(REAL_PATH ${CUDA_nvrtc_LIBRARY} nvrtc)
    cmake_path(GET nvrtc PARENT_PATH nvrtc_dir)
    file(GLOB builtins ${nvrtc_dir}/libnvrtc-builtins.so.*)
    install(FILES ${builtins} DESTINATION ${private_dir})
  endif()
endif()
install(DIRECTORY modules/core modules/portable modules/backend DESTINATION ${wick_module_dir}
        FILES_MATCHING PATTERN "*.h" PATTERN "*.inc")
install(DIRECTORY modules/engine modules/ops modules/io modules/signal modules/distributed
        DESTINATION ${wick_module_dir} FILES_MATCHING PATTERN "*.inc")
install(EXPORT wick NAMESPACE wick:: FILE wickTargets.cmake DESTINATION ${wick_package_dir})
install(FILES tools/cmake/wickConfig.cmake tools/cmake/indirect_links.cmake tools/cmake/mixed_flags.cmake
        DESTINATION ${wick_package_dir})
install(FILES tools/wick_gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/wick)

write_basic_package_version_file(wickConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/wickConfigVersion.cmake DESTINATION ${wick_package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
