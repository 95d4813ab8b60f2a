name: koine-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - valkey-server
  - rpyc
  - ipykernel
