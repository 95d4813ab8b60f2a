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
      - cp "$PREFIX/share/doc/koine/LICENSE" .
      # Any other engine was built against a library of the system, which the package cannot depend on.
      - find "$PREFIX/lib/koine/engines" -mindepth 1 -maxdepth 1 ! -name js ! -name python ! -name ruby -exec rm -r {} +

requirements:
  # `./dev install` reads these two lists too.
  host:
    - nodejs
    - libuv
    - icu
    - python
    - ruby
    - openssl
    - spdlog
    - fmt
    - tomlplusplus
    - gmp
    - libedit
    - libseccomp
    - libsqlite
  run:
    - python
    - libstdcxx >=15
    - libgcc >=15
    - __glibc >=2.34
    - numpy
    - pandas
    - ipykernel
    - matplotlib-base

tests:
  - script:
      - test "$(koine eval --private -l js "koine.eval('python', '6') * koine.eval('ruby', '7')")" = 42

about:
  license: MIT
  license_file: LICENSE
  summary: One daemon that hosts Node.js, CPython and Ruby in one process
