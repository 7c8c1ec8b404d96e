// Plants one known retention for each class below, and says "ready". After that it answers each line
// with "pong": "grow" leaks 100 more listeners, and any other line is a path to write a snapshot to.
"use strict";

const { EventEmitter } = require("node:events");
const readline = require("node:readline");
const v8 = require("node:v8");

class View {}
class Listening extends View {
  pixels = new Array(100).fill(0);
  draw() {}
}
class Bound extends View {
  draw() {}
}
class Unsubscribed extends View {}
class InMap {}
class InTable {}
class InArray {}
class InGlobal {}
class Captured {}
class Ticking {}
class Awaiting {}
class ValueOfLiveKey {}
class ValueOfDeadKey {}
class WeaklyHeld {}
class NeverMade {}
class Ticket {
  constructor(status) {
    this.status = status;
  }
}

const bus = new EventEmitter().setMaxListeners(0);
const [cache, weakMap, sessions] = [new Map(), new WeakMap(), {}];
const [recent, keys, getters, weakReferences, tickets, hoard] = [[], [], [], [], [], []];
const pending = new Promise(() => {});

const repeat = (times, action) => Array.from({ length: times }, (_, index) => void action(index));

function listen(view) {
  bus.on("changed", () => view.draw());
}

function capture(view) {
  getters.push(() => view);
}

function tick(view) {
  setInterval(() => view, 1e8).unref();
}

async function wait(view) {
  await pending;
  return view;
}

function plant() {
  repeat(1000, () => listen(new Listening()));
  repeat(20, () => bus.on("closed", Bound.prototype.draw.bind(new Bound())));
  repeat(20, () => {
    const view = new Unsubscribed();
    const listener = () => view;
    bus.on("opened", listener).off("opened", listener);
  });
  repeat(1500, (index) => cache.set(`key-${index}`, new InMap()));
  repeat(1500, (index) => (sessions[`secret${index}`] = new InTable()));
  repeat(1500, () => recent.push(new InArray()));
  globalThis.current = new InGlobal();
  repeat(7, () => capture(new Captured()));
  repeat(40, () => tick(new Ticking()));
  repeat(4, () => wait(new Awaiting()));
  repeat(5, (index) => weakMap.set((keys[index] = {}), new ValueOfLiveKey()));
  repeat(8, () => weakMap.set({}, new ValueOfDeadKey()));
  repeat(9, () => weakReferences.push(new WeakRef(new WeaklyHeld())));
  repeat(5000, () => tickets.push(new Ticket(Buffer.from("waiting for the secret courier").toString())));
  repeat(2000, () => hoard.push(new Array(1000).fill(0)));
}

plant();
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  if (line === "grow") repeat(100, () => listen(new Listening()));
  else v8.writeHeapSnapshot(line);
  console.log("pong");
});
// Until this turn ends, a WeakRef holds its target.
setImmediate(() => console.log(NeverMade.name && "ready"));
process.on("exit", () => NeverMade);
