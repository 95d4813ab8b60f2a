# Sourced by ./dev, which sets $root: makes the toolchain, puts it on PATH, and drives CMake.

# Runs the command unless `stamp` shows that it has run for this very `recipe` file.
when_changed() {
  local recipe=$1 stamp=$2
  shift 2
  cmp -s "$recipe" "$stamp" && return
  "$@" >&2 || exit
  cp "$recipe" "$stamp"
}

# Makes or updates the conda environment at `prefix` from a file. Tasks call it too.
make_environment() {
  local prefix=$1 recipe=$2 manager verb=create
  manager=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $manager ]]; then
    echo "dev: Koine's toolchain comes from conda-forge, and none of micromamba, mamba and conda is on PATH."
    echo "Install one (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html), then try again."
    return 1
  fi
  echo "dev: installing the packages of ${recipe#"$PWD/"}"
  [[ -d $prefix/conda-meta ]] && verb=update
  if [[ ${manager##*/} == micromamba ]]; then
    "$manager" "${verb/update/install}" --yes --prefix "$prefix" --file "$recipe"
  else
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$manager" env "$verb" --prefix "$prefix" --file "$recipe"
  fi
}
export -f make_environment

install_npm_packages() {
  echo "dev: installing npm packages into node_modules/"
  (cd "$root" && npm install --include=dev --no-audit --no-fund --ignore-scripts --loglevel=error)
}

use_toolchain() {
  # .toolchain may be a link, so that several checkouts share one.
  toolchain=$(realpath -m "$root/.toolchain")
  when_changed "$root/environment.yml" "$toolchain/.recipe" make_environment "$toolchain" "$root/environment.yml"
  export CONDA_PREFIX=$toolchain PATH=$toolchain/bin:$root/node_modules/.bin:$PATH
  export PKG_CONFIG_PATH=$toolchain/lib/pkgconfig:$toolchain/share/pkgconfig
  export CMAKE_PREFIX_PATH=$toolchain CXX=$toolchain/bin/g++ CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER=ccache
  export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  # Ninja's default of two more jobs than cores only adds memory pressure.
  export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
  when_changed "$root/package.json" "$root/node_modules/.recipe" install_npm_packages
}

configure() {
  [[ -f $root/build/build.ninja ]] && return
  cmake -S "$root" -B "$root/build" --log-level=NOTICE -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_FLAGS_RELEASE="-O2 -g1 -DNDEBUG" >&2 || exit
}

build() {
  configure
  cmake --build "$root/build" ${1:+--target "$@"}
}
