name: koine
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Engines
  - nodejs=26
  - python=3.14
  - ruby=4.0
  # Libraries
  - libboost-headers
  - nlohmann_json
  - spdlog
  - doctest
  - cli11
  - tomlplusplus
  - openssl
  - cmark-gfm
  - gmp
  - libedit
  - libseccomp
  - libsqlite
  # Tools
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - ccache
  - clang-tools
  - ruff
  - mypy
  # Tests and examples
  - numpy
  - pandas
  - pytest
  - valkey-server
  - flit-core
