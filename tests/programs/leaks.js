// leaks.js MEBIBYTES: leaks so much in `keep`, beside `churn`, which takes and drops five times as much.
const kept = [];

function keep() {
  kept.push(Buffer.alloc(2 << 20, 1));
}

function churn() {
  return Buffer.alloc(10 << 20, 1).length;
}

setInterval(() => {
  if (2 * kept.length >= Number(process.argv[2])) return;
  churn();
  keep();
  if (2 * kept.length >= Number(process.argv[2])) console.log("done 1");
}, 100);
