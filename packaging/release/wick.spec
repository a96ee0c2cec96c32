# scripts/release runs this on a finished tree, with the macros tree and wick_version.
Name: wick
Version: %{wick_version}
Release: 1
Summary: Always-on profiler for Linux
License: See /usr/share/doc/wick/NOTICES
AutoReqProv: no
Requires: glibc >= 2.31

# The files are packed as they are, in a form that every current rpm reads.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w2.xzdio
%global units wickd.service wick-push.service wick-web.service

%description
The daemon wickd samples a whole host with eBPF and stores symbolized pprof
files, within budgets for CPU, memory and disk. The command wick asks it what a
service was doing at any moment since, running or waiting, down to the line.

%install
cp -a "%{tree}/." "%{buildroot}"
install -D -m 644 "%{tree}/usr/share/wick/wickd.yaml" "%{buildroot}/etc/wick/wickd.yaml"

%post
if command -v systemd-sysusers >/dev/null; then systemd-sysusers wick.conf; fi
if [ "$1" = 1 ] && command -v systemctl >/dev/null; then systemctl --quiet enable %{units}; fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  if [ "$1" = 1 ]; then systemctl start %{units}; else systemctl try-restart %{units}; fi
fi
true

%preun
if [ "$1" = 0 ] && command -v systemctl >/dev/null; then
  systemctl --quiet disable %{units}
  if [ -d /run/systemd/system ]; then systemctl stop %{units}; fi
fi
true

%files
%dir /etc/wick
%config(noreplace) /etc/wick/wickd.yaml
/usr/bin/*
/usr/lib/wick
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/*
/usr/share/wick
/usr/share/doc/wick
/usr/share/man/*/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
