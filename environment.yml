# The toolchain that tools/env creates. Editing this file makes a new one.
name: wick
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Compilers and build tools. Clang builds the modules; GCC is nvcc's host compiler.
  - clangxx=22
  - clang-tools=22
  - compiler-rt=22
  - gxx=15
  - sysroot_linux-64=2.28
  - cmake>=4
  - ninja
  - ccache
  # CUDA
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - libcufft-dev
  - libcusolver-dev
  - libcusparse-dev
  - libnvjitlink-dev
  - nccl
  # Libraries
  - libhwy
  - sleef
  - tbb-devel
  - openblas
  - liblapacke
  - fftw=*=nompi*
  - openmpi
  - dlpack
  - libzip
  - nlohmann_json
  - doctest
  # What the tests exchange tensors and files with
  - numpy
  - scipy
  - safetensors
  # Linters
  - ruff
  - mypy
  - shellcheck
