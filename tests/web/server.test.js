// Whom `wick web` answers, and with what.
import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync, copyFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { it } from "node:test";

import { writeProfile } from "../support/pprof.js";
import { scratch, serve, tryWick, wickJson } from "../support/programs.js";

const samples = [{ stack: ["main", "work"], cpu: 1e9, labels: { comm: "a" } }];
const source = scratch("a.c");
writeFileSync(source, "the first line\n");
const file = writeProfile(scratch("a.pb.gz"), samples, { source });
const { url, token, get } = await serve(["web", "--allow-host", "proxy.test", file]);

async function ask(path, options = {}, port = url.port) {
  const [reply] = await once(request({ host: "127.0.0.1", port, path, ...options }).end(), "response");
  return { status: reply.statusCode, body: await text(reply) };
}

it("listens on loopback, with another token each time", async () => {
  assert.equal(url.hostname, "127.0.0.1");
  assert.match(token, /^[0-9a-f]{32}$/);
  const other = await serve(["web", file]);
  assert.notEqual(other.token, token);
  other.child.ref();
  other.child.kill("SIGINT");
  assert.deepEqual(await once(other.child, "exit"), [0, null]);
});

it("stops reading headers that do not end", async () => {
  const socket = connect(Number(url.port), "127.0.0.1");
  const send = (bytes) => new Promise((resolve) => socket.write(bytes, (error) => resolve(!error)));
  socket.on("error", () => {});
  let megabytes = 0;
  await send("GET / HTTP/1.1\r\nX-Long: ");
  while (megabytes < 64 && (await send("x".repeat(1 << 20)))) megabytes++;
  socket.destroy();
  assert.ok(megabytes < 64);
  assert.equal((await ask(`/?token=${token}`)).status, 200);
});

it("takes parameters as a body of up to 1 MiB", async () => {
  const post = (body) => fetch(new URL(`/api/top?token=${token}`, url), { method: "POST", body });
  const { error } = await (await post("&no_parked&metric=a+%C3%a9%3D=%26%zz%2")).json();
  assert.match(error.message, /"a é==&%zz%2"/);
  assert.equal((await post("x=".padEnd(1 << 20, "x"))).status, 200);
  assert.equal((await post("x=".padEnd((1 << 20) + 1, "x"))).status, 413);
});

it("neither compresses nor cuts an answer", async () => {
  const headers = { "Accept-Encoding": "br, gzip", Range: "bytes=0-9" };
  const path = `/api/top?token=${token}`;
  assert.deepEqual(await ask(path, { headers }), await ask(path));
});

it("closes a connection that sends nothing", { timeout: 30_000 }, async () => {
  const socket = connect(Number(url.port), "127.0.0.1");
  assert.equal(await text(socket), "");
});

it("needs the token", async () => {
  for (const path of ["/", "/api/top", "/api/source"]) {
    for (const given of ["", "?token=", `?token=${token.slice(1)}`, `?token=${"0".repeat(32)}`])
      assert.equal((await ask(path + given)).status, 403, path + given);
    assert.equal((await ask(`${path}?token=${token}`)).status, 200);
  }
});

it("checks the host", async () => {
  const status = async (host) => (await ask(`/?token=${token}`, { headers: { host } })).status;
  for (const host of ["localhost:1", "LOCALHOST", "[::1]:80", "proxy.test"])
    assert.equal(await status(host), 200, host);
  for (const host of ["other.test", "127.0.0.1.other.test", "localhost.other.test:80", "192.0.2.1"])
    assert.equal(await status(host), 403, host);
});

it("takes a token from a file as an editor saves it, and does not print it", async () => {
  writeFileSync(scratch("token"), "\ufeff0123456789abcdef\r\n", { mode: 0o600 });
  const own = await serve(["web", "--token-file", scratch("token"), file], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  assert.equal(own.token, null);
  assert.equal((await ask("/?token=0123456789abcdef", {}, own.url.port)).status, 200);
});

it("gives the numbers of `wick top`", async () => {
  const [served, printed] = [await (await get("/api/top")).json(), wickJson("top", file)];
  assert.deepEqual([served.total, served.rows], [printed.total, printed.rows]);
});

it("serves no file but the source that a profile names", async () => {
  assert.equal(
    (await (await get("/api/annotate", { function: "work" })).json()).lines[0].text,
    "the first line",
  );
  for (const path of [source, `/..${source}`, `/api/..${file}`])
    assert.equal((await ask(`${path}?token=${token}`)).status, 404, path);
  for (const parameters of [{ function: source }, { function: "work", file }, { function: "work", file: 1 }])
    assert.equal((await get("/api/annotate", parameters)).status, 400);
  assert.equal((await ask(`/?token=${token}`, { method: "PUT" })).status, 405);
});

it("names what is wrong with a query, and goes on", async () => {
  for (const [parameters, cause] of [
    [{ since: "teatime" }, /teatime/],
    [{ focus: "(" }, /regular expression/],
    [{ label: "comm" }, /KEY=/],
    [{ metric: "joy" }, /joy/],
  ]) {
    const reply = await get("/api/profile", parameters);
    assert.equal(reply.status, 400);
    const { message, fix } = (await reply.json()).error;
    assert.match(`${message} ${fix}`, cause);
  }
  const replies = await Promise.all(Array.from({ length: 40 }, () => get("/api/profile")));
  assert.deepEqual(new Set(replies.map(({ status }) => status)), new Set([200]));
});

it("refuses to start on bad options", () => {
  writeFileSync(scratch("short"), "short\n");
  chmodSync(scratch("short"), 0o600);
  copyFileSync(source, scratch("text.pb.gz"));
  for (const [words, status, cause] of [
    [["web", "--listen", "0.0.0.0:0", file], 2, /needs --token-file/],
    [["web", "--listen", "here", file], 2, /not a valid address and port/],
    [["web", "--listen", url.port, file], 1, /in use[^]*another port/],
    [["web", "--token-file", scratch("short"), file], 1, /shorter than 16/],
    [["web", "-"], 2, /only once/],
    [["web", scratch("absent")], 1, /absent/],
    [["--socket", scratch("no.sock"), "web"], 1, /no\.sock/],
    [["report", "-o", scratch("r.html"), scratch("text.pb.gz")], 1, /text\.pb\.gz/],
  ]) {
    const ended = tryWick(...words);
    assert.match(ended.stderr, cause);
    assert.equal(ended.status, status, ended.stderr);
  }
});
