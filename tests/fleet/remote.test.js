// --host, through OpenSSH's own client and server on loopback. Each of the server's ports leads to another daemon.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { it } from "node:test";

import {
  built,
  needsRoot,
  reservePort,
  scratch,
  serve,
  SPARE_ADDRESS,
  start,
  tryWick,
  until,
  wick,
  wickJson,
} from "../support/programs.js";
import { now, servicesAt, Store } from "./store.js";

needsRoot();
const stores = { one: new Store("one"), two: new Store("two") };
for (const [i, store] of Object.values(stores).entries()) {
  store.add(now() - 200, servicesAt(1000 * i));
  await store.serve();
}

const key = scratch("key");
execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
const ports = {
  one: await reservePort(),
  two: await reservePort(),
  empty: await reservePort(),
  down: await reservePort(),
};
const sockets = {
  one: stores.one.daemon.options[1],
  two: stores.two.daemon.options[1],
  empty: scratch("no.sock"),
};
writeFileSync(
  scratch("sshd_config"),
  `HostKey ${key}\nAuthorizedKeysFile ${key}.pub\nStrictModes no\nPidFile none\nKexAlgorithms curve25519-sha256\n` +
    Object.keys(sockets)
      .map((name) => `ListenAddress ${SPARE_ADDRESS}:${ports[name]}\n`)
      .join("") +
    Object.entries(sockets)
      .map(
        ([name, socket]) =>
          `Match LocalPort ${ports[name]}\nSetEnv WICK_SOCKET=${socket} PATH=${built("bin")}:/usr/bin\n`,
      )
      .join(""),
);
// The server needs a user, a folder and its helper programs, which only it gets to see.
writeFileSync(
  scratch("passwd"),
  `root:*:0:0::${scratch("")}:/bin/sh\nsshd:*:65533:65534::/run/sshd:/bin/false\n`,
);
const setUp =
  'mount --bind "$1" /etc/passwd && mount -t tmpfs none /run && mkdir /run/sshd && ' +
  'mount --bind "$2" /usr/lib/openssh && shift 2 && exec "$@"';
const libraries = readdirSync(built("unpacked-test/usr/lib")).map((name) =>
  built(`unpacked-test/usr/lib/${name}`),
);
start(
  "unshare",
  [
    "--mount",
    "sh",
    "-c",
    setUp,
    "sh",
    scratch("passwd"),
    built("unpacked-test/usr/lib/openssh"),
    built("unpacked-test/usr/sbin/sshd"),
    "-D",
    "-f",
    scratch("sshd_config"),
  ],
  {
    stdio: "inherit",
    env: { ...process.env, LD_LIBRARY_PATH: libraries.join(":") },
  },
);

// The user's own ssh is the first on PATH.
writeFileSync(scratch("known_hosts"), `test ${readFileSync(`${key}.pub`)}`);
writeFileSync(
  scratch("ssh_config"),
  `HostName ${SPARE_ADDRESS}\nIdentityFile ${key}\nHostKeyAlias test\nUserKnownHostsFile ${scratch("known_hosts")}\n` +
    Object.entries(ports)
      .map(([name, port]) => `Host ${name}\nPort ${port}\n`)
      .join(""),
);
mkdirSync(scratch("bin"));
writeFileSync(scratch("bin/ssh"), `#!/bin/sh\nexec /usr/bin/ssh -F ${scratch("ssh_config")} "$@"\n`, {
  mode: 0o755,
});
process.env.PATH = `${scratch("bin")}:${process.env.PATH}`;
process.env.WICK_SOCKET = scratch("not for other hosts");
await until(() => tryWick("--host", "one", "status").status === 0);

// On a busy machine, the windows would leave the last five minutes before the last test.
const since = "1h";
const SINCE = ["--since", since];
const BOTH = ["--host", "one", "--host", "two"];
const selves = ({ rows }) => rows.map(({ name, self }) => [name, self]);

it("gives the answers of the host itself", () => {
  for (const words of [
    ["top"],
    ["tree"],
    ["butterfly", "serve"],
    ["top", "--metric", "wall", "--comm", "nginx", "--by", "wait"],
  ]) {
    const [remote, local] = [["--host", "two"], stores.two.daemon.options].map((way) =>
      wickJson(...way, ...words, ...SINCE),
    );
    assert.deepEqual([remote.total, remote.rows], [local.total, local.rows]);
    assert.ok(remote.total > 0);
  }
  assert.equal(
    wickJson("status", "--host", "empty", "--socket", sockets.two).pid,
    stores.two.daemon.child.pid,
  );
});

it("merges hosts under a label", () => {
  assert.deepEqual(selves(wickJson(...BOTH, "top", "--by", "host", ...SINCE)), [
    ["two", 6320],
    ["one", 3320],
  ]);
  assert.equal(wickJson(...BOTH, "top", "--label", "host=one", ...SINCE).total, 3320);
  wick(...BOTH, "export", "-o", scratch("both.pb.gz"), ...SINCE);
  assert.equal(wickJson("top", "--label", "host=two", scratch("both.pb.gz")).total, 6320);
});

it("answers without a host that is down, and says so", () => {
  const ended = tryWick(...BOTH, "--host", "down", "--host", "empty", "top", "--json", ...SINCE);
  assert.match(ended.stderr, /cannot reach down: .*refused[^]*on empty, wickd is not running/);
  assert.deepEqual(
    [ended.status, JSON.parse(ended.stdout).total, JSON.parse(ended.stdout).lost],
    [0, 9640, { unreached_hosts: 2 }],
  );
  assert.equal(tryWick(...BOTH, "--host", "down", "export", "-o", scratch("part.pb.gz"), ...SINCE).status, 1);
});

it("controls each host", () => {
  const note = "it's $(id) `id` \"; exit 1";
  assert.match(wick(...BOTH, "mark", note), /^# one\nmarked .*\n# two\nmarked /);
  assert.equal(
    wickJson(...stores.two.daemon.options, "timeline").episodes.find(({ kind }) => kind === "mark").text,
    note,
  );
  wick("--host", "two", "pause");
  const ended = tryWick(...BOTH, "--host", "down", "status", "--json");
  const { one, two, down } = JSON.parse(ended.stdout).hosts;
  assert.deepEqual([ended.status, one.paused, two.paused], [1, false, true]);
  assert.match(down.error, /cannot reach down/);
  assert.deepEqual(wickJson("--host", "one", "events"), wickJson("events"));
});

it("pulls each host into a folder of its own", () => {
  wick(...BOTH, "pull", scratch("fleet"));
  assert.deepEqual(readdirSync(scratch("fleet")).sort(), ["one", "two"]);
  assert.deepEqual(selves(wickJson("top", "--by", "host", scratch("fleet"))), [
    ["two", 6320],
    ["one", 3320],
  ]);
});

it("serves the viewer and the metrics of several hosts", async () => {
  const { get } = await serve([...BOTH, "web"]);
  assert.deepEqual(selves(await (await get("/api/top", { by: "host", since })).json()), [
    ["two", 6320],
    ["one", 3320],
  ]);
  assert.match(await (await get("/metrics")).text(), /wick_up{host="one"} 1\nwick_up{host="two"} 1/);
});

it("reads past what a login prints, and names what is wrong", () => {
  assert.equal(
    wickJson("--host", "one", "--remote-wick", "printf 'Welcome\\nback'; wick", "top", ...SINCE).total,
    3320,
  );
  for (const [words, status, cause] of [
    [["--host", "one", "--remote-wick", "no-such-wick", "top"], 1, /not found[^]*--remote-wick/],
    [["--host", "empty", "--socket", "/a 'b' $(c)", "list"], 1, /no socket at \/a 'b' \$\(c\)/],
    [["--host=-v", "top"], 2, /not a valid ssh target/],
    [["--host", "one", "--host", "one", "top"], 2, /twice/],
    [["--host", "one", "top", "a.pb.gz"], 2, /is a file on this host/],
    [["--host", "one", "record", "--", "true"], 2, /does not take --host/],
    [["--host", "one", "symbolize", "--in-place"], 2, /on this host/],
  ]) {
    const ended = tryWick(...words);
    assert.match(ended.stderr, cause);
    assert.equal(ended.status, status, ended.stderr);
  }
});
