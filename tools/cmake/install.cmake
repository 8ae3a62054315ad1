# The installed package: the libraries, and the module interfaces that each consumer compiles once.

include(CMakePackageConfigHelpers)
set(wick_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/wick)

get_property(libraries GLOBAL PROPERTY wick_libraries)
set_target_properties(${libraries} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${libraries} EXPORT wick FILE_SET HEADERS FILE_SET CXX_MODULES DESTINATION ${wick_module_dir})
install(DIRECTORY modules/core modules/portable modules/backend DESTINATION ${wick_module_dir}
        FILES_MATCHING PATTERN "*.h" PATTERN "*.inc")
install(DIRECTORY modules/engine modules/ops modules/io modules/signal modules/distributed
        DESTINATION ${wick_module_dir} FILES_MATCHING PATTERN "*.inc")
install(EXPORT wick NAMESPACE wick:: FILE wickTargets.cmake DESTINATION ${wick_package_dir})
install(FILES tools/cmake/wickConfig.cmake tools/cmake/indirect_links.cmake DESTINATION ${wick_package_dir})
install(FILES tools/wick_gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/wick)

write_basic_package_version_file(wickConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/wickConfigVersion.cmake DESTINATION ${wick_package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
