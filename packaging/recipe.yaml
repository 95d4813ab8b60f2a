# Run by `./dev package`, which builds first and pins each host package to the version that it built against.
# So the package holds the very programs that `./dev test` tests.
package:
  name: koine
  version: ${{ env.get("KOINE_VERSION") }}

build:
  script:
    env:
      KOINE_BUILD: ${{ env.get("KOINE_BUILD") }}
    content:
      - cmake --install "$KOINE_BUILD" --prefix "$PREFIX"
      # conda-forge has no PHP that can be embedded.
      - rm -rf "$PREFIX/lib/koine/engines/php"

requirements:
  # `./dev install` reads these two lists too.
  host:
    - nodejs
    - python
    - ruby
    - openssl
    - spdlog
    - fmt
    - tomlplusplus
    - gmp
    - libedit
  run:
    - ruby
    - libstdcxx >=15
    - libgcc >=15
    - __glibc >=2.34
    - numpy
    - pandas

tests:
  - script:
      - test "$(koine eval --private -l js "koine.eval('python', '6') * koine.eval('ruby', '7')")" = 42

about:
  summary: One daemon that hosts Node.js, CPython and Ruby in one process
