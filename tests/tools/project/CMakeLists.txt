# A project of a user's, to open in an editor and a debugger.
cmake_minimum_required(VERSION 4.0)
project(edited LANGUAGES CXX)
find_package(wick REQUIRED)
add_executable(program main.cpp through_header.cpp)
target_link_libraries(program PRIVATE wick::signal)
