# Links the programs of a release, and packs them. Source it after common.sh. Each pack_ function takes the directory
# for its file, and follows link_portable and stage_release.
# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets root, build and sysroot.
source "$root/packaging/release/libraries.sh"

own_arch=$(dpkg --print-architecture)
# The commit's time, so that the same build gives the same files.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct 2>/dev/null || date +%s)}
umask 022

# link_portable ARCH: leaves the programs, their version and their libraries' in that architecture's build folder.
link_portable() (
  grep -qx VERSION_CODENAME=bookworm /etc/os-release ||
    die "packages are made on Debian 12, whose libraries they contain" \
      "make them there, or install from the build with: sudo cmake --install build"
  [[ $1 == "$own_arch" ]] || use_arm64
  fetch_libraries "$1"
  rm -rf "$build/portable/tree" # The build does not notice when Debian's libraries are updated.
  compile wick_portable
  cut -d '"' -f 2 "$build/base/build_name.h" >"$build/portable/version"
  if [[ $1 == "$own_arch" ]]; then dpkg-query --show; else cat "$sysroot/versions"; fi >"$build/portable/installed"
)

# notices PORTABLE_FOLDER
notices() {
  local package licence bundled
  mapfile -t bundled < <(sed -n '/^\[build]/,/^$/{/^libg\(mock\|test\)\|debuginfod/d; /^[^#]*-dev$/p}' \
    "$root/scripts/packages.txt")
  bundled+=(libc6-dev libstdc++-12-dev)
  cat "$root/packaging/release/notices.txt"
  printf '\nBuilt from source: %s\n' "$(xargs <"$1/root/versions")"
  for package in "${bundled[@]}"; do
    printf '\n======== %s %s\n\n' "$package" "$(sed -n "s/^$package\(:\w*\)\?\t//p" "$1/installed")"
    cat "/usr/share/doc/$package/copyright" || die "$package has no notices" "reinstall it with its documentation"
  done
  for licence in Apache-2.0 BSD GPL-2 GPL-3 LGPL-2 LGPL-2.1 LGPL-3; do
    printf '\n======== %s\n\n' "$licence"
    cat "/usr/share/common-licenses/$licence"
  done
}

# stage_release ARCH: sets arch, version and stage. Below $stage, usr/usr and local/usr/local are the installed trees
# for those two prefixes. All but the programs are the same for each architecture.
stage_release() {
  local portable=$build/portable prefix tree
  arch=$1
  [[ $arch == "$own_arch" ]] || portable=$build-$arch/portable
  [[ -f $portable/version ]] || die "$portable/tree/bin/wick is not built" "run this without --no-build"
  version=$(<"$portable/version")
  stage=$build/package
  rm -rf "$stage"
  for prefix in /usr /usr/local; do
    tree=$stage/${prefix##*/}$prefix
    # Naming the component spares the list of what was last installed for real.
    DESTDIR=$stage/${prefix##*/} cmake --install "$build" --prefix $prefix --component Unspecified >/dev/null
    cp -r --remove-destination "$portable"/tree/. "$tree"
    chmod 644 "$tree"/lib/wick/*
    notices "$portable" >"$tree/share/doc/wick/NOTICES"
  done
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  "$@" &>"$stage/log" || { cat "$stage/log" >&2 && die "$1 failed"; }
}

same_tar() { tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$@"; }

pack_archive() {
  local name=wick-$version-linux-$arch
  same_tar -C "$stage/local/usr" --transform="s,^local,$name," local | gzip --no-name >"$1/$name.tar.gz"
}

pack_deb() {
  mkdir -p "$stage/deb/wick"
  cp -r "$root/packaging/debian" "$stage/deb/wick/"
  cat >"$stage/deb/wick/debian/changelog" <<END
wick ($version) unstable; urgency=medium

  * CHANGELOG.md has the changes.

 -- $(sed -n 's/^Maintainer: //p' "$root/packaging/debian/control")  $(date -uR --date="@$SOURCE_DATE_EPOCH")
END
  quietly env -C "$stage/deb/wick" WICK_TREE="$stage/usr" DPKG_DEB_COMPRESSOR_LEVEL=2 \
    dpkg-buildpackage --build=binary --host-arch="$arch" --no-check-builddeps --no-sign --no-pre-clean
  mv "$stage"/deb/wick_*.deb "$1/"
}

pack_rpm() {
  quietly rpmbuild -bb --nodeps --target "$(dpkg-architecture -f -a "$arch" -q DEB_HOST_GNU_CPU 2>/dev/null)-linux" \
    --define "_topdir $stage/rpm" --define "_dbpath $stage/rpm/db" --define "tree $stage/usr" \
    --define "wick_version $version" --define '_buildhost localhost' --define 'use_source_date_epoch_as_buildtime 1' \
    --define 'clamp_mtime_to_source_date_epoch 1' "$root/packaging/release/wick.spec"
  mv "$stage"/rpm/RPMS/*/wick-*.rpm "$1/"
}

# The image has Debian 12's C library, a shell and basic tools for a pod's commands, time zones and root certificates.
pack_image() {
  local files=$stage/image/root layout=$stage/image/layout archive created
  mkdir -p "$files"/{dev,etc/ssl/certs,proc,run,sys,tmp,usr/{bin,lib,lib64,sbin},var/lib/{dpkg/status.d,wick}}
  ln -s usr/{bin,lib,lib64,sbin} "$files"
  chmod 1777 "$files/tmp"
  update_private_apt "$arch"
  private_apt "$arch" apt-get clean
  private_apt "$arch" apt-get install --download-only --no-install-recommends base-files coreutils dash hostname tzdata
  (cd "$build/apt-$arch/archives" && private_apt "$arch" apt-get download ca-certificates)
  # Only a package's installation needs these.
  rm -f "$build/apt-$arch"/archives/{debconf,dpkg,*awk,perl-base,tar}_*.deb
  for archive in "$build/apt-$arch"/archives/*.deb; do
    dpkg --fsys-tarfile "$archive" |
      tar -x -C "$files" --keep-directory-symlink --exclude=./usr/share/{info,locale,man} --exclude=gconv
    # For those who look for known faults in it.
    dpkg --field "$archive" >"$files/var/lib/dpkg/status.d/$(dpkg --field "$archive" Package)"
  done
  cat "$files"/usr/share/ca-certificates/mozilla/*.crt >"$files/etc/ssl/certs/ca-certificates.crt"
  printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >"$files/etc/passwd"
  printf '%s\n' root:x:0: nogroup:x:65534: >"$files/etc/group"
  cp -a "$stage/usr/usr" "$files/"
  same_tar -C "$files" -f "$stage/image/layer.tar" .

  created=$(date -u --iso-8601=seconds --date="@$SOURCE_DATE_EPOCH")
  local image=(--image "$layout:localhost/wick:latest")
  quietly umoci init --layout "$layout"
  quietly umoci new "${image[@]}"
  quietly umoci raw add-layer "${image[@]}" --history.created "$created" "$stage/image/layer.tar"
  quietly umoci config "${image[@]}" --no-history --created "$created" --architecture "$arch" --config.cmd wickd \
    --config.env PATH=/usr/bin --config.volume /var/lib/wick --config.label "org.opencontainers.image.version=$version"
  quietly umoci gc --layout "$layout"
  same_tar -C "$layout" -f "$1/wick-$version-linux-$arch.oci.tar" blobs index.json oci-layout
}
