# What the confined daemon must be able to do, each as a function that succeeds once it has been seen. The workloads
# belong to alice, and bob, a member of the group wick, does the asking.
# shellcheck shell=bash

as() { setpriv --reuid="$1" --regid="$1" --init-groups --reset-env "${@:2}"; }
daemon_pid() { systemctl show --property=MainPID --value wickd; }

workers() {
  local pid
  while read -r pid; do
    ! grep -qsa ^wick-worker "/proc/$pid/cmdline" || echo "$pid"
  done </sys/fs/cgroup/system.slice/wickd.service/cgroup.procs
}

# copy_workload PROGRAM FOLDER NAME: only alice can enter the folder.
copy_workload() {
  install -d -o alice -g alice -m 700 "$2"
  install -o alice -g alice -m 700 "/opt/$1" "$2/$3"
  install -o alice -g alice -m 600 "/opt/$1.debug" "$2/"
}

# start_workload NAME COMMAND...
start_workload() {
  systemd-run --quiet --slice=workloads --unit="$1" --uid=alice --service-type=exec --property=StandardOutput=null "${@:2}"
}

# These wait for ever, from before the daemon's start.
start_workloads() {
  copy_workload split /home/alice at_home
  copy_workload waits /home/alice sleeper
  copy_workload waits /home/alice deadlocked
  start_workload deadlocked /home/alice/deadlocked deadlock
  # The daemon can reach these two only through /proc.
  copy_workload waits /home/alice deleted
  start_workload deleted /home/alice/deleted deadlock
  rm /home/alice/deleted
  start_workload contained --property=PrivateTmp=yes \
    sh -c 'cp /opt/waits /tmp/contained && cp /opt/waits.debug /tmp && exec /tmp/contained deadlock'
}

run_workloads() {
  as alice /home/alice/at_home 1000 >/dev/null
  as alice /home/alice/sleeper reasons >/dev/null
}

# The daemon meets this program only after it has ended, and so has to find it by its path.
run_unseen() {
  copy_workload split /tmp/alice ended
  kill -STOP "$(daemon_pid)"
  as alice /tmp/alice/ended 700 >/dev/null
  kill -CONT "$(daemon_pid)"
}

# Takes what the functions below look at, from the time in $since on.
ask() {
  local metric
  for metric in cpu blocked; do
    as bob wick export --since "@${since:?}" --metric $metric --format folded -o - >/tmp/$metric 2>/dev/null
  done
  as bob wick top --since "@$since" --comm at_home --by line >/tmp/lines 2>/dev/null
}

# shellcheck disable=SC2034 # guest-checks reads it.
features=(running_stacks source_lines ended_waits open_waits kernel_names deleted_programs ended_programs_in_tmp
  other_mount_namespaces unprivileged_workers)

running_stacks() { grep -q '^at_home;.*;main;three_tenths' /tmp/cpu; }
source_lines() { grep -q 'workload\.h:[0-9]' /tmp/lines; }
ended_waits() { grep -q '^sleeper;.*;main;reasons;in_poll;' /tmp/blocked; }
open_waits() { grep -q '^deadlocked;.*;first_then_second;' /tmp/blocked; }
kernel_names() { grep -q ';do_sys_poll;schedule' /tmp/blocked; }
deleted_programs() { grep -q '^deleted;.*;first_then_second;' /tmp/blocked; }
ended_programs_in_tmp() { grep -q '^ended;.*;main;half' /tmp/cpu; }
other_mount_namespaces() { grep -q '^contained;.*;first_then_second;' /tmp/blocked; }

unprivileged_workers() {
  local pid count=0
  for pid in $(workers); do
    (($(grep -cP '^([UG]id:(\t65534){4}|CapPrm:\t0+|Seccomp:\t2)$' "/proc/$pid/status") == 4)) || return
    count=$((count + 1))
  done
  ((count == 2))
}
