# What the scripts share. WICK_BUILD_DIR names a build folder other than build/.
# shellcheck shell=bash

set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath -m "${WICK_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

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
[[ ${1-} != -h && ${1-} != --help ]] || usage 0

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "this needs root, and there is no sudo: $*" "run it as root"
    sudo "$@"
  fi
}

# What package-lock.json names, in node_modules/.
install_node_modules() {
  cmp -s "$root/package-lock.json" "$root/node_modules/installed.json" && return
  npm ci --prefix "$root" --ignore-scripts --no-audit --no-fund --loglevel=error >&2
  cp "$root/package-lock.json" "$root/node_modules/installed.json"
}

cmake_options=()

# Makes `compile` build with ASan and UBSan, in a folder of its own.
use_sanitizers() {
  build+=-sanitize
  cmake_options=(-DWICK_SANITIZE=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER=clang++-19)
  export ASAN_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-19 UBSAN_OPTIONS=print_stacktrace=1
}

# compile TARGET...
compile() {
  local generator=(-G Ninja)
  # A folder that was configured by hand keeps its generator.
  [[ ! -f $build/CMakeCache.txt ]] || generator=()
  cmake -S "$root" -B "$build" "${generator[@]}" "${cmake_options[@]}" --log-level=WARNING >&2
  cmake --build "$build" --parallel "$jobs" --target "$@" >&2
}

# private_apt ARCH COMMAND ARGUMENT...: apt-get or apt-cache with this machine's sources, as if on a machine of that
# architecture where nothing is installed. Its lists and downloads stay in the build folder, and it needs no root.
private_apt() {
  local state=$build/apt-$1
  mkdir -p "$state"/{lists,archives}/partial
  "$2" -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o APT::Sandbox::User=root \
    -o "Dir::State=$state" -o Dir::State::status=/dev/null -o "Dir::Cache=$state" \
    -o Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false -o Acquire::Languages=none "${@:3}"
}

# update_private_apt ARCH. An unrelated source that is out of reach must not stop anything.
update_private_apt() {
  private_apt "$1" apt-get update >&2 || say "Continuing with the package lists that are here."
}

# debian_sources TYPE: the lines of a sources.list for this machine's Debian mirrors, the main one first.
# TYPE is deb or deb-src.
debian_sources() {
  local arch
  arch=$(dpkg --print-architecture)
  [[ -n $(compgen -G "$build/apt-$arch/lists/*Packages*") ]] || update_private_apt "$arch"
  private_apt "$arch" apt-get indextargets --format "$1 \$(REPO_URI) \$(RELEASE) main" 'Origin: Debian' \
    'Identifier: Packages' 'Component: main' | sort -k 3,3 | grep . ||
    die "apt knows no Debian mirror" "run this on Debian"
}

# choose_packages APT_CACHE...: copies package names from its input, and of each ONE|OTHER the first that APT_CACHE
# offers. If it offers none, the last is left for apt-get to complain about.
choose_packages() {
  local choices name
  while IFS='|' read -ra choices; do
    for name in "${choices[@]}"; do
      [[ $name != "${choices[-1]}" && $(LC_ALL=C "$@" -q=0 policy "$name" 2>&1) != *'Candidate: '[0-9]* ]] || break
    done
    echo "$name"
  done
}

# unpack_packages GROUP: its "unpacked" packages and the libraries that this machine lacks, in $build/unpacked-GROUP.
unpack_packages() {
  local folder=$build/unpacked-$1 packages chosen arch archive
  mapfile -t packages < <(sed -n "/^\[$1]/,/^\$/s/ unpacked\$//p" "$root/scripts/packages.txt")
  [[ ! -f $folder/packages || $(<"$folder/packages") != "${packages[*]}" ]] || return 0

  arch=$(dpkg --print-architecture)
  update_private_apt "$arch"
  mapfile -t chosen < <(printf '%s\n' "${packages[@]}" | choose_packages private_apt "$arch" apt-cache)
  say "Unpacking ${chosen[*]} in $folder"
  private_apt "$arch" apt-get clean
  private_apt "$arch" apt-get -o Dir::State::status=/var/lib/dpkg/status -o Debug::NoLocking=true \
    install --download-only --reinstall --no-install-recommends "${chosen[@]}" >&2
  rm -rf "$folder"
  mkdir -p "$folder"
  for archive in "$build/apt-$arch"/archives/*.deb; do
    dpkg --extract "$archive" "$folder"
  done
  echo "${packages[*]}" >"$folder/packages"
}

# Makes `compile` build for arm64 with Debian's cross compiler, in a folder of its own. The libraries, and what the
# virtual machine needs, are unpacked in $sysroot. Nothing from there runs on this machine.
use_arm64() {
  "$root/scripts/install" arm64
  build+=-arm64
  sysroot=$build/sysroot
  cmake_options=(--toolchain "$root/cmake/arm64.cmake" "-DCMAKE_SYSROOT=$sysroot")
  local packages archive
  mapfile -t packages < <(sed -n '/^\[build]/,/^$/{/^llvm/d; /^[^#]*-dev$/p}' "$root/scripts/packages.txt")
  packages+=(busybox-static coreutils dash libc6-dbg libstdc++-12-dev nodejs openjdk-17-jre-headless)
  packages+=(perl-base php8.2-cli python3.11 ruby3.1)
  [[ ! -f $sysroot/packages || $(<"$sysroot/packages") != "${packages[*]}" ]] || return 0

  say "Fetching the arm64 libraries"
  update_private_apt arm64
  private_apt arm64 apt-get clean
  private_apt arm64 apt-get install --download-only --no-install-recommends "${packages[@]}" >&2
  # Without the compilers that it depends on.
  (cd "$build/apt-arm64/archives" && private_apt arm64 apt-get download llvm-19-dev)
  rm -rf "$sysroot"
  mkdir -p "$sysroot"/usr/{bin,lib}
  ln -s usr/bin usr/lib "$sysroot"
  for archive in "$build"/apt-arm64/archives/*.deb; do
    dpkg --fsys-tarfile "$archive" | tar -x -C "$sysroot" --keep-directory-symlink
    dpkg-deb --show "$archive" >>"$sysroot/versions"
  done
  find "$sysroot/usr/lib" -lname '/*' -printf "$sysroot%l\0%p\0" | xargs -0 -n 2 ln -sfn
  echo "${packages[*]}" >"$sysroot/packages"
}
