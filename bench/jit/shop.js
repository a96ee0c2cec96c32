// Usage: node shop.js LIBRARIES RIVALS. A small shop on Express, like Shop.java. Prints its pid and port once it
// listens on loopback. An order is ranked among RIVALS items, so a larger number plants a regression in `rank`.
import { createRequire } from "node:module";

const express = createRequire(`${process.argv[2]}/`)("express");
const rivals = Number(process.argv[3]);

const WORDS = ["Red", "Oak", "Desk", "Lamp", "Steel", "Chair", "Small"];
const EMAIL = /^[\w.+-]+@([\w-]+\.)+[a-z]{2,}$/;
const items = Array.from({ length: 1000 }, (_, id) => ({
  id,
  cents: (id * 7919) % 10000,
  title: `${WORDS[id % 7]} ${WORDS[Math.floor(id / 7) % 7]}, No. ${id}`,
}));
const neverSet = new Int32Array(new SharedArrayBuffer(4));
let orders = 0;

function describe(item) {
  const slug = item.title.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return { item, slug, price: (item.cents / 100).toFixed(2) };
}

function show(request, response) {
  response.json(describe(items[Number(request.params.id)]));
}

function search(request, response) {
  const word = request.query.q;
  const found = items.filter((item) => item.title.includes(word)).slice(0, 20);
  found.sort((a, b) => a.cents - b.cents);
  response.json(found.slice(0, 5).map(describe));
}

function rank(cents) {
  let cheaper = 0;
  for (let i = 0; i < rivals; i++) {
    if (items[i % items.length].cents < cents) cheaper++;
  }
  return cheaper;
}

function waitForStock() {
  Atomics.wait(neverSet, 0, 0, 5);
}

function order(request, response) {
  const { email, items: ids } = request.body;
  if (!EMAIL.test(email)) throw new Error("bad address");
  if (++orders % 100 === 0) waitForStock();
  const cents = ids.reduce((sum, id) => sum + items[id].cents, 0);
  const text = `Thank you, ${email.split("@")[0].toUpperCase()}`;
  response.json({ text, cents, rank: rank(Math.floor(cents / ids.length)) });
}

const app = express();
app.get("/items/:id", show);
app.get("/search", search);
app.post("/orders", express.json(), order);
const server = app.listen(0, "127.0.0.1", () => console.log(`${process.pid} ${server.address().port}`));
process.on("SIGTERM", () => process.exit()); // So that --cpu-prof writes its file.
