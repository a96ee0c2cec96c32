# The packaged daemon, confined by its unit, beside Podman, Docker and containerd. guest-checks sources this.
# shellcheck shell=bash

# An emulated machine is so slow that the budget would leave little to see. A refused system call ends the daemon.
install_the_package() {
  mkdir -p /etc/wick /run/systemd/system/wickd.service.d
  printf '%s\n' 'sampling: {adaptive: false, frequency: 49}' \
    'targets: {comms: [in_podman, in_brief, in_rootless, in_docker, in_ctr]}' >/etc/wick/wickd.yaml
  printf '%s\n' '[Service]' SystemCallErrorNumber=kill Restart=no >/run/systemd/system/wickd.service.d/test.conf
  dpkg --install --force-confold /opt/wick.deb && systemctl is-active wickd
}

is_named() { within 60 groups_are container_name "$2" --comm "$1"; }

as_alice() { systemd-run --quiet --wait --pipe --user --machine=alice@ --property=KillMode=process "$@" </dev/null; }

start_rootless_podman() {
  useradd --create-home alice && loginctl enable-linger alice &&
    within 60 systemctl is-active "user@$(id -u alice)" &&
    as_alice podman import /opt/work.tar localhost/work:1 &&
    as_alice podman run --network none --name alices-job localhost/work:1 /bin/in_rootless 1000
}

start_docker() {
  mkdir -p /etc/docker
  echo '{"data-root": "/srv/docker", "bridge": "none", "iptables": false}' >/etc/docker/daemon.json
  systemctl start docker && docker import /opt/work.tar work:1 &&
    docker run --network none --name billing --env PASSWORD=hunter2 work:1 /bin/in_docker 1000
}

start_containerd() {
  systemctl start containerd && ctr images import /opt/work-image.tar &&
    ctr run --rm --null-io localhost/work:1 plain-task /bin/in_ctr 1000
}

stored_text() { zcat /var/lib/wick/profiles/*.pb.gz | grep -aoE 'billing|hunter2'; }

check_runtimes() {
  check 'the package installs, and its service is active' install_the_package || return
  check 'Podman runs a container' podman run --network none --name web-1 localhost/work:1 /bin/in_podman 1000
  check 'all its samples have its name' is_named in_podman web-1
  check 'and it is in no pod' groups_are pod_name '\[none]' --comm in_podman
  check 'its stacks are named' prints three_tenths wick top --sort total --label container_name=web-1
  check 'Podman runs a container for 300 ms, and removes it' \
    podman run --rm --network none --name brief localhost/work:1 /bin/in_brief 300
  check 'all its samples have its name' is_named in_brief brief
  check 'a user runs Podman without root' start_rootless_podman
  check 'all its samples have its name' is_named in_rootless alices-job
  check 'Docker runs a container, with its data in another place' start_docker
  check 'all its samples have its name' is_named in_docker billing
  check 'containerd runs a task, and removes it' start_containerd
  check 'all its samples have its name' is_named in_ctr plain-task
  check 'wick processes says where a process ran' prints 'in_docker in billing exited' wick processes
  check 'the window is stored' wick rotate
  check "it has Docker's name" prints billing stored_text
  check "and not the container's environment" not prints hunter2 stored_text
  check 'the daemon has not been ended' systemctl is-active wickd
  journalctl --unit=wickd --lines=20 --output=cat
  systemctl stop wickd docker.socket docker containerd
  rm -rf /var/lib/wick
}
