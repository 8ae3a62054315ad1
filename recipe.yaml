# The conda package: rattler-build build --recipe recipe.yaml --channel conda-forge --output-dir DIR
package:
  name: wick
  version: 0.1.0

source:
  path: .

build:
  # CMake looks for CUDA's libraries beside nvcc.
  merge_build_and_host_envs: true
  script:
    # The activated compilers bring flags that are for GCC, and for -O2.
    - unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
    - export CXX=clang++ CUDACXX=$PREFIX/bin/nvcc CUDAHOSTCXX=$PREFIX/bin/g++
    - >-
      cmake --preset package -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_LIBRARY_PATH="$CONDA_BUILD_SYSROOT/usr/lib"
      -DCMAKE_INSTALL_LIBDIR=lib -DWICK_INSTALL_DEPENDENCIES=OFF
    - cmake --build --preset package --parallel "$CPU_COUNT"
    - cmake --install build/package --prefix "$PREFIX" --strip

requirements:
  host:
    - clangxx 22.*
    - clang-tools 22.*
    - gxx 15.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
    - cuda-version 13.0.*
    - cuda-nvcc
    - cuda-cudart-dev
    - cuda-nvrtc-dev
    - cuda-nvtx-dev
    - libcublas-dev
    - libcufft-dev
    - libcusolver-dev
    - libcusparse-dev
    - nccl
    - libhwy
    - sleef
    - tbb-devel
    - openblas
    - liblapacke
    - fftw * nompi*
    - openmpi
    - dlpack
    - libzip
    - nlohmann_json
  run:
    - libgcc
    - libgfortran5
    - libnvjitlink
    - libstdcxx >=15
  # These are linked statically, or only build.
  ignore_run_exports:
    from_package: [clang-tools, cuda-cudart-dev, cuda-nvtx-dev, liblapacke, openblas]
  run_exports:
    - ${{ pin_subpackage("wick", upper_bound="x.x.x") }}

tests:
  - requirements:
      run: [clangxx 22.*, clang-tools 22.*, sysroot_linux-64 2.28.*, cmake, ninja]
    files:
      source: [examples/demo.cpp, tests/package/]
    script:
      - CXX=clang++ cmake -S tests/package -B consumer -G Ninja -DWICK_DEMO="$PWD/examples/demo.cpp"
      - cmake --build consumer
      - ctest --test-dir consumer --output-on-failure

about:
  summary: Tensors for C++20, on the CPU and NVIDIA GPUs
