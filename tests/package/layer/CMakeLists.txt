add_library(layer STATIC layer.cpp)
target_include_directories(layer PUBLIC .)
target_link_libraries(layer PUBLIC wick::wick)
