// Spends its time in code that V8 names by text of the running program.
const secret = ["hun", "ter2"].join("");
const source = `export function spin(n) { let x = 0; while (n--) x += n % 7; return x; } // ${secret}`;
const pattern = new RegExp(`(a|b)*[xy]${secret}|\n${secret}`);
const text = "ab".repeat(300);

import(`data:text/javascript,${encodeURIComponent(source)}`).then(({ spin }) => {
  for (const end = process.cpuUsage().user + 400_000; process.cpuUsage().user < end;) {
    pattern.test(text);
    spin(500_000);
  }
});
