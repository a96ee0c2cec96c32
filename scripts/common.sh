# What the scripts share. WICK_BUILD_DIR names a build folder other than build/.
# shellcheck shell=bash

set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath -m "${WICK_BUILD_DIR:-$root/build}")

say() { printf '%s\n' "$*" >&2; }

# die MESSAGE [FIX]
die() {
  say "${0##*/}: $1"
  [[ -z ${2-} ]] || say "  fix: $2"
  exit 1
}

# usage STATUS: prints the comment at the top of the script, and exits.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&$(($1 == 0 ? 1 : 2))
  exit "$1"
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "this needs root, and there is no sudo: $*" "run it as root"
    sudo "$@"
  fi
}

# compile TARGET...
compile() {
  local generator=(-G Ninja)
  # A folder that was configured by hand keeps its generator.
  [[ ! -f $build/CMakeCache.txt ]] || generator=()
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING >&2
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}
