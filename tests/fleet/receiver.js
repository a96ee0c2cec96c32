// Stands in for Pyroscope, Parca and an OTLP receiver, with the limits that their defaults set.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";

import { fieldsOf, unpacked } from "../support/pprof.js";

const MIB = 1 << 20;

class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

function check(holds, text, status = 400) {
  if (!holds) throw new Refusal(status, text);
}

function readPprof(base64) {
  const bytes = gunzipSync(Buffer.from(base64, "base64"));
  const field = fieldsOf(bytes);
  const strings = field(6).map(String);
  const [locations, functions] = [field(4).map(fieldsOf), field(5).map(fieldsOf)];
  for (const table of [field(3).map(fieldsOf), locations, functions])
    check(
      table.every((row, i) => row(1)[0] === i + 1),
      "ids are not sequential",
    );
  check(field(1).length === 1, "several sample types");
  const nameAt = (id) => strings[functions[fieldsOf(locations[id - 1](4)[0])(1)[0] - 1](2)[0]];
  return {
    bytes: bytes.length,
    type: strings[fieldsOf(field(1)[0])(1)[0]],
    millisecond: Math.round(field(9)[0] / 1e6),
    rows: field(2)
      .map(fieldsOf)
      .map((row) => ({
        stack: unpacked(row(1)[0]).map(nameAt).reverse(),
        value: unpacked(row(2)[0])[0],
        labels: Object.fromEntries(
          row(3)
            .map(fieldsOf)
            .map((label) => [strings[label(1)[0]], strings[label(2)[0]]]),
        ),
      })),
  };
}

function readJson(body, pairsOf) {
  const [series] = JSON.parse(body).series;
  const labels = Object.fromEntries(pairsOf(series).map(({ name, value }) => [name, value]));
  check(labels.__name__, "no name");
  for (const name of Object.keys(labels)) check(/^[a-zA-Z_]\w*$/.test(name), `invalid label name ${name}`);
  return {
    labels,
    name: labels.__name__,
    service: labels.service_name,
    ...readPprof(series.samples[0].rawProfile),
  };
}

function readOtlp(body) {
  const bytes = gunzipSync(body);
  const request = fieldsOf(bytes);
  const [resources, table] = [fieldsOf(request(1)[0]), fieldsOf(request(2)[0])];
  check(
    [1, 2, 3, 4, 5, 6, 7].every((id) => table(id)[0].length === 0),
    "a table does not start empty",
  );
  const strings = table(5).map(String);
  const pair = (one, key) => [key(fieldsOf(one)(1)[0]), String(fieldsOf(fieldsOf(one)(2)[0])(1)[0])];
  const labels = Object.fromEntries(fieldsOf(resources(1)[0])(1).map((one) => pair(one, String)));
  const profile = fieldsOf(fieldsOf(resources(2)[0])(2)[0]);
  const nameAt = (id) => strings[fieldsOf(table(3)[fieldsOf(fieldsOf(table(2)[id])(3)[0])(1)[0]])(1)[0]];
  // Pyroscope has one way to `process_cpu`, and names any other profile after its period.
  const typeAt = (id) => [1, 2].map((part) => strings[fieldsOf(profile(id)[0])(part)[0]]);
  const isCpu = [...typeAt(1), ...typeAt(5)].join(":") === "samples:count:cpu:nanoseconds";
  return {
    labels,
    name: isCpu ? "process_cpu" : typeAt(5)[0],
    service: labels["service.name"],
    bytes: bytes.length,
    type: isCpu ? "cpu" : typeAt(1)[0],
    millisecond: Math.round(profile(3)[0] / 1e6),
    rows: profile(2)
      .map(fieldsOf)
      .map((row) => ({
        stack: unpacked(fieldsOf(table(7)[row(1)[0]])(1)[0])
          .map(nameAt)
          .reverse(),
        value: unpacked(row(4)[0])[0] * (isCpu ? profile(6)[0] : 1),
        labels: Object.fromEntries(
          unpacked(row(2)[0]).map((id) => pair(table(6)[id], (key) => strings[key])),
        ),
      })),
  };
}

const ROUTES = {
  "/push.v1.PusherService/Push"(body) {
    const profile = readJson(body, (series) => series.labels);
    check(profile.bytes <= 2 * MIB, "push rate limit exceeded", 429);
    check(profile.service, "service name is not provided");
    check(Object.keys(profile.labels).length <= 30, "too many labels");
    check(
      Object.values(profile.labels).every((value) => Buffer.byteLength(value) <= 2048),
      "label value too long",
    );
    check(profile.rows.length <= 16_000, "too many samples");
    check(!profile.type.includes("-"), "sample type contains -");
    check(profile.millisecond > Date.now() - 3600_000, "outside of ingestion window");
    return profile;
  },
  "/api/profiles/writeraw"(body) {
    check(body.length <= 64 * MIB, "message larger than max", 429);
    return readJson(body, (series) => series.labels.labels);
  },
  "/v1development/profiles"(body) {
    check(body.length <= 20 * MIB, "request body too large", 413);
    return readOtlp(body);
  },
};

export class Receiver {
  /** What it has acknowledged. */
  profiles = [];
  /** Of every request: `{time, headers, status}`. */
  requests = [];
  /** May return `{status, headers, body}` in place of accepting, or "hang". */
  interfere = () => undefined;

  static async start(tls) {
    const receiver = new Receiver();
    receiver.server = (tls ? https : http).createServer(tls ?? {}, (...given) => receiver.answer(...given));
    await receiver.listen();
    receiver.url = `${tls ? "https" : "http"}://127.0.0.1:${receiver.port}`;
    return receiver;
  }

  async listen() {
    await once(this.server.listen(this.port ?? 0, "127.0.0.1").unref(), "listening");
    this.port = this.server.address().port;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  async answer(request, response) {
    const noted = { time: Date.now(), headers: request.headers };
    let reply;
    try {
      const body = await buffer(request);
      check(ROUTES[request.url], "page not found", 404);
      const profile = ROUTES[request.url](body);
      reply = await this.interfere(profile, request);
      if (!reply) this.profiles.push(profile);
    } catch (error) {
      reply = { status: error.status ?? 400, body: error.message };
    }
    this.requests.push({ ...noted, status: reply ? reply.status : 200 });
    if (reply !== "hang") response.writeHead(reply?.status ?? 200, reply?.headers).end(reply?.body);
  }

  /** By "TYPE SERVICE". */
  totals() {
    const totals = {};
    for (const { type, service, rows } of this.profiles)
      for (const { value } of rows)
        totals[`${type} ${service}`] = (totals[`${type} ${service}`] ?? 0) + value;
    return totals;
  }

  /** Pyroscope keeps only one of those that are equal in this. */
  keys() {
    return this.profiles.map(({ type, labels, millisecond }) => JSON.stringify([type, labels, millisecond]));
  }
}
