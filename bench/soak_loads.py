"""The work that the soak's daemon has to profile. Each load runs until it is ended."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runs import load_environment

BINARIES = 2000
BUILD_UNITS = 8

# The mark is replaced in each copy, and is part of a function's name. The sleep is long enough to be
# recorded each time, unless adaptive sampling has raised the off-CPU threshold.
MARK = b"MARK0000"
BINARY = """
#include <time.h>
#include <unistd.h>
__attribute__((noinline)) void work_MARK0000(void) {
  while (clock() < CLOCKS_PER_SEC / 250) for (volatile int i = 0; i < 20000; i++) {}
  usleep(15000);
}
int main(void) { work_MARK0000(); }
"""

UNIT = """
#include <algorithm>
#include <map>
#include <string>
#include <vector>
int NAME(int n) {
  std::map<std::string, std::vector<int>> groups;
  for (int i = 0; i < n; ++i) groups[std::to_string(i % 97)].push_back(i * 7919 % 1000);
  for (auto& [name, group] : groups) std::sort(group.begin(), group.end());
  return groups.size();
}
"""

MAKEFILE = """
program: main.o $(patsubst %.cpp,%.o,$(wildcard unit*.cpp))
\tg++ -o $@ $^
%.o: %.cpp
\tg++ -O2 -g -c $<
"""

SCRIPT = """
const zlib = require('zlib');
for (const end = Date.now() + 20000; Date.now() < end;) {
  const rows = Array.from({length: 20000}, (_, i) => ({i, text: String(Math.random())}));
  const sum = new Function('rows', `return rows.reduce((a, r) => a + r.i * ${Math.random()}, 0)`);
  sum(JSON.parse(zlib.gunzipSync(zlib.gzipSync(JSON.stringify(rows)))));
}
"""

# One round of each. The build's program is a new file every time.
ROUNDS = {
    "build": f"rm -f ./*.o program; make -s -j{max(4, os.cpu_count() or 1)}; ./program",
    "fork storm": "for i in $(seq 200); do (/bin/true) & done; wait",
    "binaries": "ls binaries/* | xargs -n 1 -P 4 env; sleep 20",
    "node": "node script.js",
    "clang": "clang++-19 -O2 -g -c unit0.cpp -o clang.out",
}


def prepare(folder: Path) -> None:
    (folder / "binaries").mkdir(parents=True)
    subprocess.run(["gcc", "-O1", "-g", "-xc", "-", "-o", folder / "original"], input=BINARY.encode(), check=True)
    original = (folder / "original").read_bytes()
    for number in range(BINARIES):
        binary = folder / "binaries" / f"binary{number}"
        binary.write_bytes(original.replace(MARK, b"copy%04d" % number))
        binary.chmod(0o755)
    (folder / "script.js").write_text(SCRIPT)
    prepare_build(folder)


def prepare_build(folder: Path) -> None:
    for number in range(BUILD_UNITS):
        (folder / f"unit{number}.cpp").write_text(UNIT.replace("NAME", f"unit{number}"))
    (folder / "main.cpp").write_text("int unit0(int); int main() { return unit0(1000000) == 0; }\n")
    (folder / "Makefile").write_text(MAKEFILE)


def check(loads: dict[str, subprocess.Popen[bytes]]) -> None:
    for name, load in loads.items():
        if load.poll() is not None:
            sys.exit(f"the load '{name}' ended with status {load.returncode}")


@contextmanager
def running_loads(folder: Path) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """They are niced, so that the meter runs on time. The binaries less so: all must be in use at once."""
    loads: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name, commands in ROUNDS.items():
            command = ["nice", "-n", "3" if name == "binaries" else "10", "sh", "-ec", f"while :; do {commands}; done"]
            loads[name] = subprocess.Popen(command, cwd=folder, env=load_environment(folder), process_group=0)
        yield loads
    finally:
        for load in loads.values():
            if load.poll() is None:
                os.killpg(load.pid, signal.SIGKILL)
            load.wait()
