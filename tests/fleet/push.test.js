// What `wick push` sends.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { it } from "node:test";

import { message } from "../support/pprof.js";
import { needsRoot, scratch, tryWick } from "../support/programs.js";
import { assertEachOnce, newState, pushOnce, totalsOf } from "./pusher.js";
import { Receiver } from "./receiver.js";
import { CONTAINER, now, servicesAt, Store } from "./store.js";

needsRoot();
const began = now() - 7200;
const store = new Store("web-1");
// Before the default start, one too old for Pyroscope and one that is large.
store.add(began, servicesAt(0));
const wide = (i) => ({
  stack: ["main", `f${i}`.padEnd(60, "_")],
  cpu: 1 + i,
  labels: { comm: "wide", exe: "/w", unit: "wide.service" },
});
const loose = (i) => ({
  stack: ["main"],
  cpu: 1 + i,
  labels: { comm: `tool${i}`, exe: "/t", note: "é".repeat(1100) },
});
store.add(began + 3900, [
  ...Array.from({ length: 34_000 }, (_, i) => wide(i)),
  ...Array.from({ length: 40 }, (_, i) => loose(i)),
]);
for (let i = 0; i < 3; ++i) store.add(began + 6600 + 60 * i, servicesAt(i));
await store.serve();

for (const kind of ["pyroscope", "parca", "otlp"]) {
  it(`sends ${kind} each service's CPU, off-CPU and counters, once`, async () => {
    const [receiver, state] = [await Receiver.start(), newState()];
    const first = await pushOnce(store, kind, `${receiver.url}/`, state);
    assert.deepEqual([first.status, first.pushed_windows, first.accepted_profiles], [0, 3, 15], first.log);
    assert.equal((await pushOnce(store, kind, receiver.url, state)).accepted_profiles, 0);
    assertEachOnce(receiver, totalsOf(3));

    const find = (type, service) =>
      receiver.profiles.find((one) => one.type === type && one.service === service);
    const host = kind === "otlp" ? "host.name" : "host";
    const { labels, rows, millisecond } = find("off_cpu", "nginx");
    assert.deepEqual([labels[host], labels.unit, labels.deploy_env], ["web-1", "nginx.service", "prod"]);
    assert.equal(millisecond, 1000 * (began + 6600));
    assert.deepEqual(
      rows.sort((a, b) => a.value - b.value),
      [
        { stack: ["main", "serve"], value: 400, labels: { wait: "runqueue" } },
        { stack: ["main", "accept"], value: 5000, labels: { wait: "network" } },
      ],
    );
    assert.deepEqual(find("cpu", "nginx").rows, [{ stack: ["main", "serve"], value: 3000, labels: {} }]);
    assert.deepEqual(
      ["cpu", "off_cpu", "page_faults"].map((type) => find(type, "nginx").name),
      ["process_cpu", "off_cpu", "page_faults"],
    );
    assert.match(find("cpu", "redis").rows[0].stack[1], /^a\+0x/);
    assert.deepEqual(find("cpu", "kernel").rows[0].stack, ["[no stack]"]);
  });
}

it("splits profiles to fit, and counts those that are too old without stopping", async () => {
  const receiver = await Receiver.start();
  const ended = await pushOnce(store, "pyroscope", receiver.url, newState(), "--since", "3h");
  assert.deepEqual([ended.status, ended.pushed_windows, ended.refused_profiles], [0, 5, 5]);
  assert.match(ended.log, /dropped 5 of the profiles of .*400 outside of ingestion window/);
  const tools = Object.fromEntries(Array.from({ length: 32 }, (_, i) => [`cpu tool${i + 8}`, i + 9]));
  assertEachOnce(receiver, { ...totalsOf(3), ...tools, "cpu other": 36, "cpu wide": (34_000 * 34_001) / 2 });
});

it("halves what a proxy finds too large", async () => {
  const receiver = await Receiver.start();
  receiver.interfere = ({ bytes }) => (bytes > 300_000 ? { status: 413 } : undefined);
  const ended = await pushOnce(store, "parca", receiver.url, newState(), "--since", "58m");
  assert.equal(ended.refused_profiles, 0);
  assert.ok(receiver.requests.some(({ status }) => status === 413));
  assert.equal(receiver.totals()["cpu wide"], (34_000 * 34_001) / 2);
});

it("counts what OTLP rejects in a successful reply", async () => {
  const receiver = await Receiver.start();
  const body = Buffer.from(
    message([
      [
        1,
        message([
          [1, 1],
          [2, [...Buffer.from("not wanted")]],
        ]),
      ],
    ]),
  );
  receiver.interfere = ({ service }) => (service === "redis" ? { status: 200, body } : undefined);
  const ended = await pushOnce(store, "otlp", receiver.url, newState());
  assert.deepEqual([ended.accepted_profiles, ended.refused_profiles], [12, 3]);
  assert.match(ended.log, /cpu of redis.*not wanted/);
});

it("keeps more labels if told", async () => {
  const receiver = await Receiver.start();
  await pushOnce(store, "parca", receiver.url, newState(), "--keep-label", "pid");
  const { rows } = receiver.profiles.find(({ type, service }) => type === "cpu" && service === "nginx");
  assert.deepEqual(rows.map(({ labels }) => labels.pid).sort(), ["7", "8"]);
});

for (const [kind, key] of [
  ["pyroscope", "container"],
  ["otlp", "container.id"],
]) {
  it(`gives ${kind} a container's id if told`, async () => {
    const receiver = await Receiver.start();
    await pushOnce(store, kind, receiver.url, newState(), "--keep-label", "container");
    assert.equal(receiver.profiles.find(({ service }) => service === "redis").labels[key], CONTAINER);
  });
}

it("makes no series for each container, pod, session, connection or one-off command", async () => {
  const [busy, receiver] = [new Store("busy"), await Receiver.start()];
  const comeAndGo = (i) => {
    const [id, uuid] = [randomBytes(32).toString("hex"), randomUUID()];
    return [
      { comm: "job", unit: `cri-containerd-${id}.scope`, container: id, pod: uuid },
      { comm: "bash", unit: `session-${i}.scope` },
      { comm: "vim", unit: `vte-spawn-${uuid}.scope` },
      { comm: "sshd", unit: `sshd@${i}-10.0.0.1:22-10.0.0.2:${4000 + i}.service` },
      { comm: "tar", unit: i % 2 ? `run-u${i}.service` : `run-r${id.slice(32)}.service` },
      { comm: "postgres", unit: "postgresql@15-main.service" },
      { comm: "nginx", container: "web-2" },
    ].map((labels) => ({ stack: ["main"], cpu: 1, labels }));
  };
  busy.add(now() - 600, Array.from({ length: 20 }, (_, i) => comeAndGo(i)).flat());
  await pushOnce(await busy.serve(), "pyroscope", receiver.url, newState());
  const series = receiver.profiles.map(({ labels, rows }) => [
    labels.service_name,
    labels.unit,
    labels.container ?? labels.pod,
    ...rows.map(({ value }) => value),
  ]);
  assert.deepEqual(series.sort(), [
    ["bash", "session-*.scope", undefined, 20],
    ["job", "cri-containerd-*.scope", undefined, 20],
    ["nginx", undefined, "web-2", 20],
    ["postgresql@15-main", "postgresql@15-main.service", undefined, 20],
    ["run-*", "run-*.service", undefined, 20],
    ["sshd@*", "sshd@*.service", undefined, 20],
    ["vim", "vte-spawn-*.scope", undefined, 20],
  ]);

  const named = (i) => ({ stack: ["main"], cpu: 1 + i, labels: { comm: `test${i}`, container: CONTAINER } });
  busy.add(
    now() - 300,
    Array.from({ length: 131 }, (_, i) => named(i)),
  );
  const ended = await pushOnce(busy, "pyroscope", receiver.url, newState(), "--since", "6m");
  assert.deepEqual([ended.accepted_profiles, receiver.totals()["cpu other"]], [129, 1 + 2 + 3]);
});

it("names a service after its workload, and leaves the config's labels of those names alone", async () => {
  const named = new Store("named");
  const container = () => ({ comm: "java", container: randomBytes(32).toString("hex") });
  const inPod = (name) => ({
    ...container(),
    pod: randomUUID(),
    pod_name: name,
    namespace: "shop",
    container_name: "app",
  });
  const rows = [
    inPod("checkout-7d9f8b6c54-x2k9p"),
    inPod("checkout-5b8c9d7f66-qwrtz"),
    { ...container(), container_name: "billing" },
    { ...container(), container_name: "quirky_turing" },
    container(),
    { comm: "cron", namespace: "prod", pod_name: "mine" },
  ];
  named.add(
    now() - 600,
    rows.map((labels) => ({ stack: ["main"], cpu: 1, labels })),
  );
  await named.serve();
  const sent = async (kind, ...options) => {
    const receiver = await Receiver.start();
    await pushOnce(named, kind, receiver.url, newState(), ...options);
    const isName = ([key]) => /namespace|pod|container/.test(key);
    const names = (labels) => Object.entries(labels).filter(isName).sort().flat();
    return receiver.profiles.map(({ service, labels }) => [service, ...names(labels)].join(" ")).sort();
  };
  assert.deepEqual(await sent("pyroscope"), [
    "billing container_name billing",
    "cron namespace prod pod_name mine",
    "java",
    "shop/checkout container_name app namespace shop",
  ]);
  const pod = "shop/checkout k8s.container.name app k8s.namespace.name shop k8s.pod.name checkout";
  assert.deepEqual(await sent("otlp", "--keep-label", "pod_name"), [
    "billing container.name billing",
    "cron namespace prod pod_name mine",
    "java",
    `${pod}-5b8c9d7f66-qwrtz`,
    `${pod}-7d9f8b6c54-x2k9p`,
  ]);
});

it("uses TLS, a tenant and secrets, and logs none", async () => {
  const [key, cert, secret] = ["key.pem", "cert.pem", "secret"].map(scratch);
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync(
    "openssl",
    ["req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", cert, ...subject],
    { stdio: "pipe" },
  );
  writeFileSync(secret, "\ufeffhunter2-hunter2\r\n");
  const receiver = await Receiver.start({
    key: readFileSync(key),
    cert: readFileSync(cert),
    ca: readFileSync(cert),
    requestCert: true,
  });
  const tls = ["--ca-file", cert, "--cert-file", cert, "--key-file", key];
  const push = (...options) => pushOnce(store, "pyroscope", receiver.url, newState(), ...options);
  const untrusting = push("--cert-file", cert, "--key-file", key, "--tenant", "untrusting");

  receiver.interfere = ({ service }, { headers }) =>
    service === "redis" ? { status: 400, body: `bad: ${headers.authorization} hunter2-hunter2` } : undefined;
  const basic = `Basic ${Buffer.from("me:hunter2-hunter2").toString("base64")}`;
  for (const [options, authorization] of [
    [["--token-file", secret], "Bearer hunter2-hunter2"],
    [["--user", "me", "--password-file", secret], basic],
  ]) {
    const ended = await push(...tls, ...options, "--tenant", "team-a");
    const { headers } = receiver.requests.at(-1);
    assert.deepEqual(
      [ended.accepted_profiles, headers.authorization, headers["x-scope-orgid"]],
      [12, authorization, "team-a"],
    );
    assert.match(ended.log, /bad: \w+ \[secret\] \[secret\]/);
  }
  const { status, log } = await untrusting;
  assert.equal(status, 1);
  assert.match(log, /certificate/);
  assert.ok(receiver.requests.every(({ headers }) => headers["x-scope-orgid"] === "team-a"));
});

it("sends the headers of a file, reads it anew for each request, and keeps them out of its log", async () => {
  const file = scratch("headers");
  const save = (key) =>
    writeFileSync(file, `\ufeff# Für alle\r\n\r\n  X-Project :7 \r\nauthorization: ApiKey ${key}`);
  save("hunter2-old");
  const receiver = await Receiver.start();
  receiver.interfere = ({ service }, { headers }) => {
    save("hunter2-new");
    const key = headers.authorization.split(" ")[1];
    const body = `bad key ${key} for 7, or ${key.replace("-", "%2D")}`;
    return service === "redis" ? { status: 400, body } : undefined;
  };
  const ended = await pushOnce(store, "pyroscope", receiver.url, newState(), "--header-file", file);
  assert.deepEqual(
    [0, -1].map((i) => receiver.requests.at(i).headers.authorization),
    ["ApiKey hunter2-old", "ApiKey hunter2-new"],
  );
  assert.ok(receiver.requests.every(({ headers }) => headers["x-project"] === "7"));
  assert.match(ended.log, /bad key \[secret\] for 7/);
  assert.doesNotMatch(ended.log, /hunter2/);
});

it("refuses a bad header file by its line, without quoting it", () => {
  const [file, token] = ["bad-headers", "token"].map(scratch);
  writeFileSync(token, "hunter2");
  const push = ["push", "--parca", "http://127.0.0.1:9", "--state", newState(), "--header-file", file];
  for (const [text, cause, ...options] of [
    ["# Only a comment\n", /there is no header/],
    ["hunter2\n", /line 1 is not a header/],
    ["A: b\r\n'X-Key: hunter2'\r\n", /line 2 is not a header/],
    ["X-Key: hunter2\rGET / HTTP/1.1", /line 2 is not a header/],
    ["X-Key: hunter2\0", /line 1 has a character/],
    [Buffer.from("\ufeffX-Key: hunter2", "utf16le"), /UTF-16/],
    ["hunter2:\n", /line 1 has no value/],
    ["X-Key: hunter2 # the old one", /comments on lines of their own/],
    ["X-Key: hunter2\n\nx-key: hunter2", /line 3 sets the same header as line 1/],
    ["content-length: 5", /Content-Length, which Wick decides itself/],
    ["authorization: hunter2", /as --token-file or --user does/, "--token-file", token],
    ["x-scope-orgid: hunter2", /as --tenant does/, "--tenant", "a"],
    [`X-Key: ${"hunter2".repeat(1000)}`, /longer than 7000 bytes/],
    ["#".repeat(70_000), /bad-headers.*65536|64 KiB/],
  ]) {
    writeFileSync(file, text);
    const ended = tryWick(...store.daemon.options, ...push, "--once", ...options);
    assert.match(ended.stderr, cause);
    assert.doesNotMatch(ended.stderr, /hunter2/);
    assert.equal(ended.status, 1, ended.stderr);
  }
  rmSync(file);
  execFileSync("mkfifo", [file]);
  assert.match(tryWick(...store.daemon.options, ...push, "--once").stderr, /is a pipe/);
});

it("refuses bad options", () => {
  const parca = ["--parca", "http://127.0.0.1:9", "--state", newState()];
  for (const [words, status, cause] of [
    [[], 2, /needs --pyroscope/],
    [[...parca, "--otlp", "http://127.0.0.1:9"], 2, /excludes/],
    [["--parca", "localhost:7070"], 2, /http:\/\/localhost/],
    [["--parca", "http://me:hunter2@127.0.0.1:9"], 2, /^(?!.*hunter2).*password[^]*--password-file/],
    [[...parca, "--tenant", "a\r\nX: y"], 2, /--tenant/],
    [[...parca, "--user", "me"], 2, /must be given together/],
    [[...parca, "--max-size", "1kB"], 2, /at least/],
    [[...parca, "--keep-label", "colour"], 2, /colour/],
    [[...parca, "--token-file", scratch("absent")], 1, /absent/],
    [["--parca", "http://127.0.0.1:9", "--state", "/proc/no"], 1, /--state/],
  ]) {
    const ended = tryWick(...store.daemon.options, "push", ...words);
    assert.match(ended.stderr, cause);
    assert.equal(ended.status, status, ended.stderr);
  }
});
