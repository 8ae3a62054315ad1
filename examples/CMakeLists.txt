wick_add_program(wick_demo demo.cpp)
