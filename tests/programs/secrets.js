// Spends its time in code that V8 knows by text of the running program.
import vm from "node:vm";

const secret = ["hun", "ter2"].join("");
const spinner = (name) =>
  `function ${name}(n) { let x = 0; while (n--) x += n % 7; return x; } // ${secret}\n`;
const named = (name, filename) => new vm.Script(`(${spinner(name)})`, { filename }).runInThisContext();
const pattern = new RegExp(`(a|b)*[xy]${secret}|\n${secret}`);
const text = "ab".repeat(300);

import(`data:text/javascript,${encodeURIComponent(`export ${spinner("inData")}`)}`).then(({ inData }) => {
  const parts = [
    () => pattern.test(text),
    inData,
    (0, eval)(`(${spinner("inEval")})`),
    named("inSource", spinner("inSource")),
    named("inLines", `/a/.test(b)\n${secret}`),
    named("inUrl", `https://me:${secret}@example.com/a.js?key=${secret}`),
  ];
  for (const part of parts) {
    for (const end = process.cpuUsage().user + 100_000; process.cpuUsage().user < end;) part(500_000);
  }
});
