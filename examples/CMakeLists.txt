wick_add_program(wick_demo demo.cpp)
wick_add_program(wick_jobs jobs.cpp)

find_package(dlpack REQUIRED)
add_library(wick_bridge MODULE python/bridge.cpp)
wick_compile_options(wick_bridge)
target_link_libraries(wick_bridge PRIVATE wick::wick dlpack::dlpack)
set_target_properties(wick_bridge PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
