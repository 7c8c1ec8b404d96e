// Has something for each question about the inside of a heap, as Inside.cs and Inside.java do, and says "ready".
// It answers each line with "pong": "grow" adds 4 MB to one array, "work" starts a worker thread, and any other line is
// a path to write a snapshot to.
"use strict";

const { randomBytes, randomUUID } = require("node:crypto");
const { EventEmitter } = require("node:events");
const readline = require("node:readline");
const v8 = require("node:v8");
const { Worker } = require("node:worker_threads");

class Handler {}
class Order extends Handler {}
class Route extends RegExp {}
class Callable extends Function {}
class Letter {}
class Guest {}
class Samples {}
class Tagged {
  get [Symbol.toStringTag]() {
    return "Tagged";
  }
}
class Session {
  /** @param {string} user */
  constructor(user) {
    this.user = user;
    this.cart = new Array(125).fill(0);
  }
}
class Row {
  /** @type {object[]} */
  tags = new Array(64);
}

/** @type {Order[]} */
const orders = [];
/** @type {Map<string, Session>} */
const sessions = new Map();
/** @type {Row[]} */
const rows = [];
/** @type {object[]} */
const others = [];
/** @type {number[]} */
const log = [];
const bus = new EventEmitter().setMaxListeners(0);
const never = new Promise(() => {});

/** @param {Order} order */
function listen(order) {
  bus.on("order:changed", function onChanged() {
    return order;
  });
}

async function deliver() {
  const letter = new Letter();
  await never;
  return letter;
}

/** Keys that only the running program has, wherever a program can put one. */
function plantKeys() {
  const word = ["zebra", "fish"].join("");
  for (const key of [word, `${word}_live_${randomBytes(9).toString("base64url")}`, word + randomUUID()]) {
    const guest = new Guest();
    bus.on(key, () => guest);
    others.push({ [key]: new Guest() }, Object.assign(new Handler(), { [key]: new Guest() }), { [Symbol(key)]: new Guest() });
    Object.assign(globalThis, { [key]: new Guest() });
    others.push({ [Symbol.toStringTag]: key });
  }
}

function plant() {
  for (let index = 0; index < 120; index++) {
    orders.push(new Order());
    if (index < 100) listen(orders[index]);
  }
  for (let index = 0; index < 300; index++) sessions.set(`secret key ${index}`, new Session(`secret user ${index}`));
  for (let index = 0; index < 4000; index++) rows[rows.push(new Row()) - 1].tags[0] = bus;
  for (let index = 0; index < 3; index++) others.push(new Route("a"), new Callable(), new Tagged(), deliver());
  plantKeys();
  // As Express does, it puts a prototype of its own between a class and its instances.
  const layer = Object.create(Route.prototype);
  others.push(layer, Object.create(layer));
  Object.assign(globalThis, { samples: new Samples() });
}

plant();
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const answer = () => console.log("pong");
  if (line === "work") return void new Worker("setInterval(() => {}, 1e6)", { eval: true }).on("online", answer).unref();
  if (line === "grow") while (log.length < 500_000) log.push(1);
  else v8.writeHeapSnapshot(line);
  answer();
});
console.log("ready");
