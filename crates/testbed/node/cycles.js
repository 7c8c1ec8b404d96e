// Each line of input names a cycle to run once, and is answered with "done".
"use strict";

const { EventEmitter } = require("node:events");
const { readSync, writeSync } = require("node:fs");

class Part {}

class View {
  pixels = new Array(8).fill(0);
  parts = [new Part(), new Part()];
  /** @type {View | undefined} */
  next;
}

/** @type {Map<string, View>} */
const steady = new Map();
/** @type {View[]} */
const bursty = [];
/** @type {View[]} */
const cache = [];
/** @type {object[]} */
const buffers = [];
/** @type {Set<string>} */
const names = new Set();
const bus = new EventEmitter().setMaxListeners(0);

/** @type {(cycle: string, round: number, local: View[]) => void} */
function run(cycle, round, local) {
  const view = new View();
  if (cycle === "steady") steady.set(`view-${round}`, view);
  else if (cycle === "bursty") bursty.push(...Array.from({ length: round % 3 === 2 ? 6 : 0 }, () => new View()));
  else if (cycle === "stack") local.push(view);
  else if (cycle === "cache") cache.splice(0, cache.push(view) - 6);
  else if (cycle === "event") bus.on("changed", () => view.pixels[0]++);
  else if (cycle === "timer") setInterval(() => view.pixels[0]++, 3_600_000);
  else if (cycle === "buffers") buffers.push({ round });
  else if (cycle === "strings") names.add(`view-${round}`);
  else view.next = Object.assign(new View(), { next: view });
}

// It never returns to the event loop, so only its frame holds the list.
function main() {
  /** @type {View[]} */
  const local = [];
  const [line, pause] = [Buffer.alloc(64), new Int32Array(new SharedArrayBuffer(4))];
  // This makes the descriptor non-blocking, so that the inspector gets its turn.
  process.stdin.pause();
  writeSync(1, "ready\n");
  for (let round = 0; ; ) {
    try {
      const length = readSync(0, line);
      if (length === 0) return local;
      run(line.toString("utf8", 0, length).trim(), round++, local);
      writeSync(1, "done\n");
    } catch {
      Atomics.wait(pause, 0, 0, 5);
    }
  }
}

if (process.argv[2] === "stack") {
  main();
} else {
  let round = 0;
  process.stdin.on("data", (line) => {
    run(String(line).trim(), round++, []);
    console.log("done");
  });
  console.log("ready");
}
