// The shop's news feed. /flag/NAME switches a feature on, and /flag/ switches it off.
import { createServer } from "node:http";

const stories = Array.from({ length: 2000 }, (_, id) => ({
  id,
  title: `Story ${id}`,
  votes: (id * 7919) % 1000,
}));
const sessions = [];
let flag = "";

function rebuildIndex() {
  let sum = 0;
  for (let i = 0; i < 80_000_000; i++) sum = (sum + stories[i % stories.length].votes * i) % 1_000_003;
  return sum;
}

function rememberSession() {
  sessions.push(new Array(120_000).fill(sessions.length));
}

function serve(request, response) {
  if (request.url.startsWith("/flag/")) flag = request.url.slice("/flag/".length);
  if (flag === "sessions") rememberSession();
  response.end(JSON.stringify([...stories].sort((a, b) => b.votes - a.votes).slice(0, 100)));
}

setInterval(() => flag === "index" && rebuildIndex(), 2000);
createServer(serve).listen(8003, "127.0.0.1");
