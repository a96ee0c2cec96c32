# Fills $build/portable/root with what CMakeLists.txt here links, and Debian's -dev packages lack. Source it after
# common.sh.
# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets build, jobs and cmake_options.

# Debian has these only as shared libraries, or with two dozen more that they need. A line has a source package and its
# options, and comes after those that it needs.
from_source=(
  'fmtlib -DFMT_DOC=OFF -DFMT_TEST=OFF'
  'spdlog -DSPDLOG_BUILD_EXAMPLE=OFF -DSPDLOG_FMT_EXTERNAL=ON'
  'cpp-httplib -DHTTPLIB_COMPILE=ON -DHTTPLIB_REQUIRE_BROTLI=ON -DHTTPLIB_REQUIRE_OPENSSL=ON -DHTTPLIB_REQUIRE_ZLIB=ON'
  "libzip $(echo -DBUILD_{DOC,EXAMPLES,REGRESS,TOOLS}=OFF -DENABLE_{GNUTLS,MBEDTLS}=OFF)"
  zycore-c
  "zydis $(echo -DZYDIS_BUILD_{DOXYGEN,EXAMPLES,MAN,TOOLS}=OFF) -DZYAN_SYSTEM_ZYCORE=ON"
  "curl $(echo -D{BUILD_CURL_EXE,CURL_USE_LIBPSL,CURL_USE_LIBSSH2,USE_LIBIDN2}=OFF) -DHTTP_ONLY=ON
    -DCURL_HIDDEN_SYMBOLS=OFF -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=/etc/ssl/certs -DCURL_USE_OPENSSL=ON"
)
# The oldest C library that a release runs on, with the unwinder that was built for it.
old_packages=(libc6/bullseye libc6-dev/bullseye libgcc-10-dev/bullseye)

# release_apt ARCH ARGUMENT...: a private apt-get that knows Debian 11, and the sources of this machine's Debian.
release_apt() {
  local build=$build/portable
  private_apt "$1" apt-get -o "Dir::Etc::SourceList=$build/sources.list" -o Dir::Etc::SourceParts=/dev/null "${@:2}"
}

# build_from_source PACKAGE OPTION...: in the current directory.
build_from_source() {
  local prefix=$build/portable/root
  say "Building $1"
  {
    cmake -S "$1"-*/ -B "build-$1" -G Ninja "${cmake_options[@]}" "${@:2}" -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF \
      -DCMAKE_BUILD_TYPE=None -DCMAKE_{C,CXX}_FLAGS='-O2 -DNDEBUG -D_FORTIFY_SOURCE=2 -fstack-protector-strong' \
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON "-DCMAKE_INSTALL_PREFIX=$prefix" -DCMAKE_INSTALL_LIBDIR=lib &&
      cmake --build "build-$1" --parallel "$jobs" --target install
  } &>"$1.log" || die "cannot build $1" "see $PWD/$1.log"
}

# fetch_libraries ARCH: does nothing more while Debian offers the same versions.
fetch_libraries() (
  local arch=$1 folder=$build/portable versions library archive
  mkdir -p "$folder"
  debian_sources deb-src >"$folder/sources.list"
  debian_sources deb | sed -n '1s/ [^ ]* main$/ bullseye main/p' >>"$folder/sources.list"
  release_apt "$arch" update >&2 || say "Continuing with the package lists that are here."
  versions=$(release_apt "$arch" source --print-uris "${from_source[@]%% *}" | sed -n 's/.* \(.*\)\.dsc .*/\1/p')
  [[ ! -f $folder/root/versions || $(<"$folder/root/versions") != "$versions" ||
    ${BASH_SOURCE[0]} -nt $folder/root/versions ]] || exit 0

  rm -rf "$folder"/{root,sources}
  mkdir -p "$folder"/{root/lib,sources}
  cd "$folder/sources" || exit
  release_apt "$arch" download "${old_packages[@]}"
  for archive in *.deb; do dpkg --extract "$archive" ../root; done
  find ../root -lname '/*' -printf "$folder/root%l\0%p\0" | xargs -0 -n 2 ln -sfn
  cp ../root/usr/lib/gcc/*/10/libgcc_eh.a ../root/lib/

  release_apt "$arch" source "${from_source[@]%% *}" >/dev/null
  for library in "${from_source[@]}"; do
    # shellcheck disable=SC2086 # It is a list of words.
    build_from_source $library
  done
  echo "$versions" >../root/versions
)
