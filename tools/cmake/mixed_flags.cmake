# Before 4.4, CMake compiles a module's interface once for all targets, and Clang then refuses it to those with flags of
# their own, such as -pthread or -fopenmp. This lets them have it.
function(wick_allow_mixed_flags library)
  if(CMAKE_VERSION VERSION_LESS 4.4)
    set_property(TARGET ${library} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
                 "$<BUILD_LOCAL_INTERFACE:$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-validate-pch>>")
  endif()
endfunction()
