// program.js MODE SECONDS: JavaScript whose profile follows from how it is written.
"use strict";
const fs = require("fs");
const { Worker, isMainThread, workerData } = require("worker_threads");
const [mode, seconds] = isMainThread ? process.argv.slice(2) : workerData;
let sink = 1;

// The same loop runs 6, 3 and 1 times as long. The compilers are free to inline each.
function sixty() {
  let x = sink | 0;
  for (let i = 0; i < 6006; i++) x = Math.imul(x, x + 3); // in sixty
  sink = x & 0xffff;
}

class Shop {
  thirty() {
    let x = sink | 0;
    for (let i = 0; i < 3003; i++) x = Math.imul(x, x + 3); // in thirty
    sink = x & 0xffff;
  }
}

const größe = () => {
  let x = sink | 0;
  for (let i = 0; i < 1001; i++) x = Math.imul(x, x + 3); // in größe
  sink = x & 0xffff;
};

const shop = new Shop();
function split() {
  sixty();
  shop.thirty();
  größe();
}

const unnamed = Array.of(
  () => { let x = sink | 0; for (let i = 0; i < 3003; i++) x = Math.imul(x, x + 3); sink = x & 0xffff; }, // the longer
  () => { let x = sink | 0; for (let i = 0; i < 1001; i++) x = Math.imul(x, x + 3); sink = x & 0xffff; }, // the shorter
);
Shop.prototype.assigned = function () { unnamed[0](); };
function anonymous() {
  shop.assigned();
  unnamed[1]();
}

// Nearly all of the time is in builtins that have no frame, or in the calls and returns themselves.
const table = new Map(Array.from({ length: 64 }, (_, i) => ["key" + i, i]));
const keys = [...table.keys()];
function lookUp() { for (let i = 0; i < 6400; i++) sink += table.get(keys[i & 63]) & 1; }
function ping(n) { return n < 2 ? n : pong(n - 1) + pong(n - 2); }
function pong(n) { return n < 2 ? n : ping(n - 1, 0) + ping(n - 2, 0, 0); }
function frameless() {
  lookUp();
  sink = ping(19);
}

// A builtin and C++ call back.
const numbers = Array.from({ length: 50 }, (_, i) => i);
function compare(a, b) { größe(); return a - b; }
const item = { toJSON() { sixty(); sixty(); return 1; } };
function callbacks() {
  numbers.sort(compare);
  JSON.stringify([item, item, item, item]);
}

const text = "ab".repeat(5000);
function match() { sink = /^(?:a|b)*[cd]/.test(text); }

// Its function counts down from its argument.
const wasm = mode !== "foreign" ? null : new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(
  "0061736d01000000" + "01050160017f00" + "03020100" + "070501016600" + "00" + "0a10010e0003402000" + "41016b22000d000b0b", "hex"))).exports.f;
function countDown() { wasm(300000); }
function foreign() {
  match();
  countDown();
}

// Each round compiles new functions, so the collector frees and moves code, and its addresses are used again.
let round = 0;
let kept = [];
function churn() {
  const n = round++;
  const outer = new Function(`
    function inner${n}(i) { let x = i; for (let j = 0; j < 300; j++) x = Math.imul(x, x + 3); return [x]; }
    return function outer${n}(kept) { for (let i = 0; i < 6000; i++) kept[i & 1023] = () => inner${n}(i), kept[1024] = inner${n}(i); }`)();
  outer(kept);
  if (n % 8 === 0) gc();
}

const cell = new Int32Array(new SharedArrayBuffer(4));
function nap() { Atomics.wait(cell, 0, 0, 20); }

function repeat(job, seconds) {
  for (const end = Date.now() + 1000 * seconds; Date.now() < end;) for (let i = 0; i < 5; i++) job();
}

if (mode === "worker") {
  new Worker(__filename, { workerData: ["split", seconds] });
} else {
  const job = { split, anonymous, frameless, callbacks, foreign, churn, nap }[mode];
  repeat(job, 0.2);
  fs.writeSync(1, "ready\n");
  repeat(job, seconds);
}
