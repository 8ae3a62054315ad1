# The peers of the differential run, which tools/differential creates.
name: wick-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - numpy>=2.1
  - pytorch-cpu>=2.9
  - scipy
