# Sourced by the tasks that package and install Koine, with the toolchain on PATH.

# Prints one of the recipe's lists of requirements, host or run, an entry a line.
requirements() {
  ruby -ryaml -e 'puts YAML.load_file("packaging/recipe.yaml").dig("requirements", ARGV[0])' "$1"
}

# Prints NAME VERSION for each package that Koine links to, as the toolchain has it.
linked_packages() {
  local name records record
  for name in $(requirements host); do
    records=("$CONDA_PREFIX/conda-meta/$name"-[0-9]*.json)
    record=${records[0]##*/"$name"-}
    echo "$name ${record%-*}"
  done
}

# Installs packages into the environment at a prefix, which it makes if need be.
conda_install() {
  local prefix=$1 verb=create
  shift
  [[ -d $prefix/conda-meta ]] && verb=install
  "$(type -P micromamba mamba conda | head -n 1)" "$verb" --yes --prefix "$prefix" \
    --override-channels --channel conda-forge "$@" >&2
}
