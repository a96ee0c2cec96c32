// node node_work.mjs PART[=THREAD] MILLISECONDS...: runs each part in turn, for that much CPU time. The build copies
// this file next to node_addon.node. tests/e2e/node_test.cpp finds lines by the comments at their ends.
//
// The thread is named "cold" while a part warms up, and then after the part. So a test knows which samples must have
// the part's stack without looking at their stacks.
import { writeFileSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Worker, isMainThread, workerData } from "node:worker_threads";

// Small steps reach the compilers' thresholds soon. Large ones leave next to no time in their callers.
const SMALL = 50;
const LARGE = 5_000_000;
const WARM_STEPS = 10_000;

const addon = createRequire(import.meta.url)("./node_addon.node");
const report = (name, value) => writeSync(1, `${name} ${value}\n`);
const nameThread = (name) => writeFileSync("/proc/thread-self/comm", name);

function cpuTime() {
  return addon.threadTime();
}

function nothing() {}

// Reads the clock every 5 to 10 ms. The call has two targets, so the step is never inlined.
function repeat(step, size, leastSteps, milliseconds) {
  const steps = [step, nothing];
  let now = cpuTime();
  const end = now + milliseconds;
  for (let done = 0, batch = 1; done < leastSteps || now < end;) {
    for (let i = 0; i < 2 * batch; i++) steps[i & 1](size); // in repeat
    done += batch;
    const before = now;
    now = cpuTime();
    if (now - before < 5) batch *= 2;
  }
}

function measure(step, thread, milliseconds) {
  nameThread("cold");
  repeat(step, SMALL, WARM_STEPS, Math.min(milliseconds / 2, 300));
  report("warm", 1);
  nameThread(thread);
  repeat(step, LARGE, 1, milliseconds); // in measure
  nameThread("cold");
}

// The pattern takes more than the 460 bytes of bytecode that V8 would inline.
function leaf(value, size) {
  if (size < 0) [[[[[[value]]]]]] = [];
  for (let i = 0; i < size; i++) value = (Math.imul(value, 31) + i) & 0xffffff; // hot
  return value;
}

// Two compiled frames, with two inlined functions between them. V8 infers the name of one.
const 中間 = (size) => leaf(size, size) + 1; // in middle

function outer(size) {
  return 中間(size) + 1; // in outer
}

function chain(size) {
  return outer(size) + 1; // in chain
}

// One compiled frame, whose time is all in a function that was inlined twice over.
function callee(value, size) {
  for (let i = 0; i < size; i++) value = (Math.imul(value, 37) + i) & 0xffffff; // inlined and hot
  return value;
}

function caller(size) {
  return callee(size, size) + 1; // in caller
}

function inlined(size) {
  return caller(size) + 1; // in inlined
}

// A generator is never inlined, so changing phase does not deoptimise the loop that it drives.
function* phases(thread, milliseconds) {
  nameThread("cold");
  for (const end = cpuTime() + milliseconds / 2; cpuTime() < end;) yield SMALL;
  nameThread(thread);
  for (const end = cpuTime() + milliseconds; cpuTime() < end;) yield 1000;
  nameThread("cold");
}

// It is called once, so only on-stack replacement can optimise it.
function replaced(thread, milliseconds) {
  let value = 0;
  for (const size of phases(thread, milliseconds)) {
    for (let i = 0; i < 2000; i++) value ^= caller(size); // in replaced
  }
  return value;
}

// Its time is in inline caches, prologues and epilogues.
const shapes = Array.from({ length: 6 }, (_, i) => ({
  ["field" + i]: i,
  area: new Function(`return function area(value) { return (value + ${i}) & 0xffff; }`)(),
}));

function megamorphic(size) {
  let value = 0;
  for (let i = 0; i < size; i++) value = shapes[i % 6].area(value);
  return value;
}

function compare(left, right) {
  return (leaf(left, left) & 1) + left - right; // in compare
}

function sorts(size) {
  return [size + 4, size, size + 2].sort(compare); // in sorts
}

function convert(size) {
  return leaf(size, size) + 1; // in convert
}

function maps(size) {
  return [size, size].map(convert); // in maps
}

const text = "ab".repeat(22);

function matches(size) {
  return /^(?:[ab]{1,3}?b)*c/.test(text.slice(0, size < LARGE ? 8 : 44));
}

function up(size) {
  return leaf(size, size) + 1; // in up
}

function native(size) {
  return addon.down(up, size); // in native
}

// wasm_outer calls wasm_leaf, and then a function without a name, which calls `up`.
function assemble() {
  const number = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...number(value >> 7)]);
  const sized = (bytes) => [...number(bytes.length), ...bytes];
  const list = (...items) => [items.length, ...items.flat()];
  const name = (string) => sized([...Buffer.from(string)]);
  const section = (id, bytes) => [id, ...sized(bytes)];
  const [nop, loop, end, branchIf, call, get, tee] = [0x01, 0x03, 0x0b, 0x0d, 0x10, 0x20, 0x22];
  const [constant, add, subtract, i32, noResult, functionType] = [0x41, 0x6a, 0x6b, 0x7f, 0x40, 0x60];
  // The padding makes it too long to be inlined.
  const body = (...code) => sized([0, ...Array(600).fill(nop), ...code, end]);
  return new Uint8Array([
    ...Buffer.from("\0asm\x01\0\0\0"),
    ...section(1, list([functionType, ...list(i32), ...list(i32)])),
    ...section(2, list([...name("js"), ...name("up"), 0, 0])),
    ...section(3, list(0, 0, 0)),
    ...section(7, list([...name("run"), 0, 1])),
    ...section(
      10,
      list(
        body(get, 0, call, 2, get, 0, call, 3, add),
        body(loop, noResult, get, 0, constant, 1, subtract, tee, 0, branchIf, 0, end, get, 0),
        body(get, 0, call, 0, constant, 1, add),
      ),
    ),
    ...section(0, [
      ...name("name"),
      ...section(1, list([1, ...name("wasm_outer")], [2, ...name("wasm_leaf")])),
    ]),
  ]);
}

let wasmExports;

function wasm(size) {
  return wasmExports.run(size) + 1; // in wasm
}

function steady(size) {
  let value = size;
  for (let i = 0; i < size; i++) value = (Math.imul(value, 41) + i) & 0xffffff;
  return value;
}

function grows(size) {
  let value = size;
  for (let i = 0; i < size; i++) value = (Math.imul(value, 43) + i) & 0xffffff;
  return value;
}

const cell = new Int32Array(new SharedArrayBuffer(4));

// It returns at once unless `expected` is 0, which is how it gets compiled.
function blocks(expected, milliseconds) {
  return Atomics.wait(cell, 0, expected, milliseconds); // blocks
}

function waitStep(milliseconds) {
  return blocks(milliseconds < 0 ? 1 : 0, milliseconds);
}

function waits(thread, milliseconds) {
  nameThread("cold");
  repeat(waitStep, -1, WARM_STEPS, 50);
  report("waiting", 1);
  nameThread(thread);
  waitStep(milliseconds);
  nameThread("cold");
}

// Assigning to `settings` deoptimises the callers of change_N while it runs. A fraction deoptimises running code.
const generationSource = `(function make_N(collect) {
  const settings = { factor_N: 31 };
  let garbage;
  function left_N(value, size) {
    for (let i = 0; i < size; i++) value = (Math.imul(value, 31) + i) & 0xffffff;
    return value;
  }
  function right_N(value, size) {
    garbage = [value, size];
    for (let i = 0; i < size; i++) value = (Math.imul(value, 37) + i) & 0xffffff;
    return value;
  }
  function change_N(size, shouldDeoptimise) {
    if (size < 0) [[[[[[size]]]]]] = [];
    if (shouldDeoptimise) {
      settings.factor_N = 33;
      collect();
    }
    return right_N(size, size);
  }
  function middle_N(size, shouldDeoptimise) {
    return change_N(size, shouldDeoptimise) * settings.factor_N;
  }
  return function enter_N(size, shouldDeoptimise) {
    return left_N(middle_N(size, shouldDeoptimise) & 0xffff, size);
  };
})`;

function loadGeneration(number) {
  const source = `${generationSource.replaceAll("_N", number)}\n//# sourceURL=made${number}.js\n`;
  return (number % 2 ? (0, eval)(source) : new Function(`return ${source}`)())(globalThis.gc);
}

function exercise(enter, milliseconds) {
  for (const end = cpuTime() + milliseconds; cpuTime() < end;) {
    for (let i = 0; i < 500; i++) enter(100, false);
  }
}

function live(number) {
  const enter = loadGeneration(number);
  exercise(enter, 30);
  enter(1_000_000, true);
  enter(100.5, false);
  exercise(enter, 10);
}

// Makes one generation of functions after another, each with its own number in every name. Prints when each began and
// ended, in Unix milliseconds. It needs --expose-gc.
function churn(thread, milliseconds) {
  nameThread(thread);
  const end = cpuTime() + milliseconds;
  for (let number = 10_001; cpuTime() < end; number++) {
    report(`began${number}`, Date.now());
    live(number);
    report(`ended${number}`, Date.now());
  }
  nameThread("cold");
}

const steps = { chain, inlined, megamorphic, sorts, maps, matches, native, wasm, steady, grows };
const others = { replaced, waits, churn };

// After the word "worker", the next part runs in a worker thread, beside those that follow.
function main(words) {
  while (words.length > 0) {
    const [part, thread = part] = words.shift().split("=");
    if (part === "worker") {
      new Worker(fileURLToPath(import.meta.url), { workerData: words.splice(0, 2) });
      continue;
    }
    if (part === "wasm") {
      wasmExports = new WebAssembly.Instance(new WebAssembly.Module(assemble()), { js: { up } }).exports;
    }
    const milliseconds = Number(words.shift());
    if (part in steps) measure(steps[part], thread, milliseconds);
    else others[part](thread, milliseconds);
  }
}

main(isMainThread ? process.argv.slice(2) : workerData);
