# The debugger that tools/test-editing drives.
name: wick-gdb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gdb
