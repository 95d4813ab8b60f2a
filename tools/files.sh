# Sourced with the files to work on as arguments; with none, takes every file of the project.
if (($#)); then
  files=("$@")
else
  mapfile -t files < <(git ls-files --cached --others --exclude-standard)
fi

matching() {
  printf '%s\n' "${files[@]}" | grep -E "$1" || true
}
