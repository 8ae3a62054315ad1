add_library(wick SHARED)
add_library(wick::wick ALIAS wick)
wick_compile_options(wick)
target_compile_features(wick PUBLIC cxx_std_20)
target_include_directories(wick PRIVATE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
set_target_properties(wick PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})
# Calls within the library go straight to their targets.
target_link_options(wick PRIVATE LINKER:-Bsymbolic-functions)
# Its threads and its handlers for exit outlive a dlclose.
target_link_options(wick PRIVATE LINKER:-z,nodelete)

target_sources(wick
  PUBLIC FILE_SET CXX_MODULES FILES
    wick.cppm
    core/any_tensor.cppm
    core/array.cppm
    core/device.cppm
    core/expression.cppm
    core/print.cppm
    core/scalar.cppm
    core/stream.cppm
    core/tensor.cppm
    core/types.cppm
    io/dlpack.cppm
    io/matrix_market.cppm
    io/npy.cppm
    io/tensor_file.cppm
    ops/apply.cppm
    ops/arrange.cppm
    ops/elementary.cppm
    ops/factory.cppm
    ops/functions.cppm
    ops/groups.cppm
    ops/index.cppm
    ops/kernel.cppm
    ops/linalg/decompositions.cppm
    ops/linalg/products.cppm
    ops/linalg/solvers.cppm
    ops/operators.cppm
    ops/pointwise.cppm
    ops/random.cppm
    ops/reduce.cppm
    ops/scan.cppm
    ops/search.cppm
    ops/selection.cppm
    ops/sort.cppm
    ops/sparse/arithmetic.cppm
    ops/sparse/coo.cppm
    ops/sparse/csr.cppm
    ops/statistics.cppm
    ops/typing.cppm
  PRIVATE FILE_SET internal TYPE CXX_MODULES FILES
    io/stored.cppm
    ops/indices.cppm
    ops/linalg/lu.cppm
    ops/linalg/matrices.cppm
    ops/lines.cppm
    ops/program_builder.cppm
    ops/rows.cppm
  PRIVATE
    core/any_tensor.cpp
    core/copy.cpp
    core/device.cpp
    core/layout.cpp
    core/overlap.cpp
    core/print.cpp
    core/scalar.cpp
    core/views.cpp
    io/dlpack.cpp
    io/matrix_market.cpp
    io/npy.cpp
    io/npz.cpp
    io/safetensors.cpp
    io/stored.cpp
    io/tensor_file.cpp
    ops/apply.cpp
    ops/arrange.cpp
    ops/exact_comparison.cpp
    ops/expression.cpp
    ops/factory.cpp
    ops/functions.cpp
    ops/groups.cpp
    ops/index.cpp
    ops/indices.cpp
    ops/kernel.cpp
    ops/linalg/eigen.cpp
    ops/linalg/lstsq.cpp
    ops/linalg/lu.cpp
    ops/linalg/lu_recovery.cpp
    ops/linalg/matmul.cpp
    ops/linalg/matrices.cpp
    ops/linalg/normal_equations.cpp
    ops/linalg/products.cpp
    ops/linalg/qr.cpp
    ops/linalg/reflectors.cpp
    ops/linalg/small.cpp
    ops/linalg/svd.cpp
    ops/linalg/triangular.cpp
    ops/lines.cpp
    ops/mask.cpp
    ops/pointwise.cpp
    ops/program_builder.cpp
    ops/ramps.cpp
    ops/random.cpp
    ops/reduce.cpp
    ops/rows.cpp
    ops/sampling.cpp
    ops/scan.cpp
    ops/search.cpp
    ops/selection.cpp
    ops/sort.cpp
    ops/sparse/arithmetic.cpp
    ops/sparse/coo.cpp
    ops/sparse/csr.cpp
    ops/statistics.cpp)

wick_add_part(wick_common
  backend/loop.cpp
  backend/shape.cpp
  io/file.cpp
  io/market_text.cpp
  io/npy_header.cpp
  io/replacing_file.cpp
  io/safetensors_header.cpp
  io/zip_archive.cpp)

find_package(dlpack REQUIRED)
find_package(libzip 1.10 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
target_link_libraries(wick PRIVATE $<BUILD_LOCAL_INTERFACE:dlpack::dlpack>)
target_link_libraries(wick_common PRIVATE libzip::zip nlohmann_json::nlohmann_json)

set(letters s d c z)
set(types float double ComplexOf<float> ComplexOf<double>)
set(symmetries sy sy he he)
set(gers ger ger gerc gerc)
foreach(letter type symmetry ger IN ZIP_LISTS letters types symmetries gers)
  configure_file(cpu/blas/fortran.cpp.in fortran_${letter}.cpp @ONLY)
  list(APPEND fortran_names ${CMAKE_CURRENT_BINARY_DIR}/fortran_${letter}.cpp)
endforeach()

wick_add_part(wick_cpu
  ${fortran_names}
  cpu/backend.cpp
  cpu/blas/call.cpp
  cpu/call_loops.cpp
  cpu/callable.cpp
  cpu/cast_loops.cpp
  cpu/evaluator.cpp
  cpu/generate.cpp
  cpu/integer_matmul.cpp
  cpu/linalg.cpp
  cpu/lookup.cpp
  cpu/memory.cpp
  cpu/move.cpp
  cpu/parallel.cpp
  cpu/patch_copy.cpp
  cpu/pointwise.cpp
  cpu/reduce.cpp
  cpu/reducer_loops.cpp
  cpu/row_sort.cpp
  cpu/runs.cpp
  cpu/scan.cpp
  cpu/small_matrices.cpp
  cpu/sort.cpp
  cpu/sparse.cpp)

find_package(hwy 1.2 REQUIRED)
find_package(TBB REQUIRED)
find_library(WICK_STATIC_OPENBLAS libopenblas.a REQUIRED)
find_library(WICK_STATIC_LAPACKE NAMES liblapacke.a libopenblas.a REQUIRED)
find_library(WICK_GFORTRAN NAMES gfortran libgfortran.so.5 REQUIRED)
find_path(WICK_LAPACKE_INCLUDE lapacke.h PATH_SUFFIXES openblas REQUIRED)
target_include_directories(wick_cpu SYSTEM PRIVATE ${WICK_LAPACKE_INCLUDE})
target_link_libraries(wick_cpu PRIVATE hwy::hwy hwy::hwy_contrib TBB::tbb ${WICK_STATIC_LAPACKE} ${WICK_STATIC_OPENBLAS}
  ${WICK_GFORTRAN} Threads::Threads)
# OpenBLAS is wick's own copy, which the application cannot see; cpu/blas/call.h says why.
target_link_options(wick PRIVATE LINKER:--exclude-libs,ALL LINKER:--wrap=getenv)
# Its start-up code is linked before wick's, so that it shuts down after wick has stopped all calls.
target_link_options(wick PRIVATE LINKER:--undefined=blas_memory_alloc,${WICK_STATIC_OPENBLAS})

# No contraction, so that each instruction set gives the same bits. The rest lets loops vectorise and changes no value.
target_compile_options(wick_cpu PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd
  $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
# On x86, SSE2, AVX2 and AVX-512 are enough; each further target costs compile time.
target_compile_definitions(wick_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")

# These follow the baseline code, so that the linker prefers its copy of an inline function.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_package(sleef REQUIRED)
  set(instruction_sets avx2 avx512)
  set(processors haswell skylake-avx512)
  foreach(isa processor IN ZIP_LISTS instruction_sets processors)
    wick_add_part(wick_${isa} cpu/math_loops.cpp)
    target_compile_options(wick_${isa} PRIVATE -march=${processor} -maes -ffp-contract=off)
    target_compile_definitions(wick_${isa} PRIVATE WICK_ISA=${isa} HWY_COMPILE_ONLY_STATIC)
    target_link_libraries(wick_${isa} PRIVATE hwy::hwy sleef::sleef)
  endforeach()
endif()

# A load of two entries that were just stored one by one stalls, and in tiny matrices most are.
set_property(SOURCE cpu/small_matrices.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
