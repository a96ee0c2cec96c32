# What the scripts that boot a virtual machine share. Source it after common.sh. ARCH is amd64 or arm64.
# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets build.

# fetch_kernel SERIES ARCH: sets kernel to the image of Debian's cloud kernel 6.1 or 6.12. It is fetched once; delete
# build/vm for a newer one. NVMe and ext4 are built in, so a guest needs no modules.
fetch_kernel() {
  local folder=$build/vm/linux-$1-$2 meta=linux-image-$1-cloud-$2 package
  [[ $1 != 6.1 ]] || meta=linux-image-cloud-$2
  if [[ ! -d $folder ]]; then
    update_private_apt "$2"
    package=$(private_apt "$2" apt-cache depends "$meta" | sed -n "s/.*Depends: \(linux-image-$1\..*\)/\1/p") || true
    [[ -n $package ]] || die "apt offers no $1 kernel as $meta" "run this on Debian 12, with its security updates"
    say "Fetching $package"
    rm -rf "$folder.part"
    mkdir -p "$folder.part"
    (cd "$folder.part" && private_apt "$2" apt-get download "$package")
    dpkg --fsys-tarfile "$folder.part"/*.deb | tar -x -C "$folder.part" --strip-components=2 ./boot
    rm "$folder.part"/*.deb
    mv "$folder.part" "$folder"
  fi
  kernel=$(echo "$folder"/vmlinuz-*)
}

# run_qemu ARCH SECONDS CONSOLE_FILE KERNEL_ARGUMENTS [QEMU_ARGUMENT...]: boots $kernel on two emulated CPUs with no
# network. What the guest writes to the serial port named in its variable WICK_OUTPUT is this function's output.
# Returns 124 after SECONDS.
run_qemu() {
  local machine ports
  case $1 in
    amd64)
      # With a thread for each CPU, QEMU 7.2 can keep running the int3 with which the kernel patches a tracepoint.
      machine=(qemu-system-x86_64 -accel 'tcg,thread=single' -serial "file:$3" -serial stdio)
      # On a busy host the guest's test of its timer can fail, and it then panics.
      ports='console=ttyS0 WICK_OUTPUT=/dev/ttyS1 no_timer_check'
      ;;
    arm64)
      # This CPU has a PMU and pointer authentication, here with a cipher that is quick to emulate.
      machine=(qemu-system-aarch64 -accel tcg -M 'virt,gic-version=3' -cpu 'max,pauth-impdef=on,sve=off,sme=off'
        -serial "file:$3" -chardev 'stdio,id=output' -device 'pci-serial,chardev=output')
      ports='console=ttyAMA0 WICK_OUTPUT=/dev/ttyS0'
      ;;
  esac
  say "Booting Linux ${kernel##*/vmlinuz-}"
  timeout --foreground --kill-after=10 "$2" \
    "${machine[@]}" -nic none -smp 2 -m 2G -nodefaults -display none -no-reboot \
    -kernel "$kernel" -append "$ports loglevel=5 panic=-1 oops=panic $4" "${@:5}" </dev/null
}

# guest_status CONSOLE_FILE QEMU_STATUS: sets status to the N of the guest's last words, "command exited with N".
# Without them it shows the end of the console, and dies.
guest_status() {
  [[ -f $1 ]] || die "QEMU did not start"
  tr -d '\r' <"$1" >"$build/vm/console.log"
  status=$(sed -n 's/.*command exited with \([0-9]*\).*/\1/p' "$build/vm/console.log")
  [[ -z $status ]] || return 0
  tail -n 40 "$build/vm/console.log" >&2
  (($2 != 124)) || die "the guest did not finish in time" "allow more with --timeout"
  die "the guest stopped before its command had finished; its console is in $build/vm/console.log"
}
