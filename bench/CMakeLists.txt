wick_add_program(wick_bench bench.cpp)
