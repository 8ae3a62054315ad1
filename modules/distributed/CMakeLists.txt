wick_add_library(wick_distributed distributed)
target_link_libraries(wick_distributed PUBLIC wick::wick)
file(GLOB units CONFIGURE_DEPENDS *.cpp)
target_sources(wick_distributed
  PUBLIC FILE_SET CXX_MODULES BASE_DIRS .. FILES distributed.cppm interface.cppm
  PRIVATE FILE_SET internal TYPE CXX_MODULES FILES steps.cppm tall_system.cppm
  PRIVATE ${units})

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 REQUIRED COMPONENTS CXX)
file(GLOB cpu_sources CONFIGURE_DEPENDS ../cpu/distributed/*.cpp)
wick_add_part(wick_mpi ${cpu_sources})
target_link_libraries(wick_mpi PRIVATE MPI::MPI_CXX)

if(WICK_CUDA)
  find_package(CUDAToolkit REQUIRED)
  find_path(WICK_NCCL_INCLUDE nccl.h REQUIRED)
  find_library(WICK_NCCL nccl REQUIRED)
  wick_add_part(wick_nccl ${PROJECT_SOURCE_DIR}/cuda/distributed/transfer.cpp)
  target_include_directories(wick_nccl PRIVATE ${PROJECT_SOURCE_DIR}/cuda)
  target_include_directories(wick_nccl SYSTEM PRIVATE ${WICK_NCCL_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(wick_nccl PRIVATE ${WICK_NCCL})
endif()
