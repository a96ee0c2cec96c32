// node chain.js MILLISECONDS: spends that much CPU time in outer > middle > leaf. Run it with
// --no-turbo-inlining, since a map does not describe inlined calls.
function leaf(seed) {
  let value = seed;
  for (let i = 0; i < 20000; i++) value = (Math.imul(value, 31) + i) & 0xffffff; // hot
  return value;
}

function middle(seed) {
  return leaf(seed) + 1;
}

function outer(seed) {
  let value = seed;
  for (let i = 0; i < 200; i++) value = middle(value);
  return value;
}

const start = process.cpuUsage();
let result = 1;
while (process.cpuUsage(start).user < Number(process.argv[2]) * 1000) result = outer(result);
