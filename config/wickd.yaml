# wickd's configuration, read from /etc/wick/wickd.yaml or from the file given with --config.
# Every key is optional, and the values here are the defaults.
#
# Check a change with `wickd --check-config`, and apply it with `sudo wick reload`.

# The control socket. Root may do everything, and the wick group may read. A change needs a restart.
socket: /run/wick/control.sock

# A process is profiled if any entry matches it. With no entries, the whole host is.
targets:
  # Processes, with their descendants, present and future. Example: [1234]
  pids: []
  # cgroup v2 directories, with their descendants. Example: [/sys/fs/cgroup/system.slice/nginx.service]
  cgroups: []
  # Globs on process names, which Linux cuts to 15 bytes. Example: [postgres, "python*"]
  comms: []

sampling:
  # Samples per second on each CPU, from 1 to 10000. Adaptive sampling may lower it, but never raises it.
  frequency: 99
  # Give up detail when needed to stay within budget.cpu and budget.disk_per_day: the repeated waits of idle threads,
  # then short waits, then the rate. Stalls are limited only in a process that has too many.
  adaptive: true
  # The CPUs to sample, such as 0-3,8. auto skips isolated ones (isolcpus, nohz_full).
  cpus: auto
  # Up to 8 counters to read with each sample, from `wick events`. Example: [cycles, cache-misses, page-faults]
  # auto is cycles and instructions, where they exist and are cheap to read. [] is none.
  counters: auto
  # Up to 8 events, as NAME[:PERIOD], to take a stack every PERIOD events. Example: [major-faults, "page-faults:1000"]
  # An event replaces a counter of the same name.
  events: []
  # Sample page faults, to show which code made a process grow. Sizes and exits are recorded either way.
  rss_growth: true

off_cpu:
  # Record where threads block, where they wait for a CPU, and who wakes them.
  enabled: true
  # Every wait this long or longer is counted exactly, and shorter ones are sampled. From 1us to 1s.
  # At 10ms, a wait of 1ms is recorded one time in ten and counted as 10ms, so totals stay right on average.
  threshold: 10ms
  # A wait this long is a stall: it is kept as an event for `wick stalls`, whatever the threshold. From 1ms to 1s.
  stall: 50ms
  # Record the file or the network peer that a wait was on. That includes the addresses of your clients.
  # `wick push` sends them only with --keep-label.
  files_and_peers: true

triggers:
  # On CPU, memory or I/O pressure, an OOM kill or a burst of stalls: sample faster for up to 10 seconds, within the
  # budgets, and keep the 5 minutes before and after in full detail for 14 days.
  enabled: true

symbols:
  # Read DWARF, for lines and inlined calls. It takes most of the daemon's memory where debug packages are installed.
  lines: true

budget:
  # The share of the sampled CPUs that Wick may use: interrupts, BPF programs, the daemon and its workers together.
  cpu: 1%
  # For the daemon, its workers and the BPF maps together. At least 64MiB.
  # auto is 256MiB, and 0.3MiB more for each possible CPU past 256.
  memory: auto
  # The disk space for one day's new profiles. auto is 32MiB for each CPU, and at least 512MiB.
  disk_per_day: auto

storage:
  # Profiles go into profiles/ below this directory. A change needs a restart.
  directory: /var/lib/wick
  # The time that one file covers, from 1s to 1d.
  rotate: 60s
  # Old files are merged into coarser ones, and deleted beyond either limit. MB is 10^6 bytes, and MiB is 2^20.
  max_size: 8GiB
  max_age: 30d

# Labels to add to every profile. Example: {env: production, region: eu-west}
labels: {}
