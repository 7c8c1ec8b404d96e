// Writes a snapshot for the benchmark. Its arguments are about how many objects to make, a shape, and the file.
// The shapes are like those of Bulk.cs, and each leaks 1,000 CartViews.
"use strict";

const { EventEmitter } = require("node:events");
const v8 = require("node:v8");
const vm = require("node:vm");

const VIEWS = 1000;
/** A customer, its name, its array with its storage, and three orders with a note each. */
const OBJECTS_PER_CUSTOMER = 10;

const bus = new EventEmitter().setMaxListeners(0);
/** @type {Map<string, Customer>} */
const customers = new Map();
/** @type {WeakMap<Link, Link>} */
const notes = new WeakMap();

class Link {
  /** @param {Link} [next] */
  constructor(next) {
    this.next = next;
  }
}

class Customer {
  /** @type {Order[]} */
  orders = [];
  /** @type {Customer | undefined} */
  referrer;

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }
}

class Order {
  /** @type {Order | undefined} */
  related;

  /**
   * @param {Customer} customer
   * @param {string} note
   */
  constructor(customer, note) {
    this.customer = customer;
    this.note = note;
  }
}

class CartView {
  pixels = new Array(25).fill(0);

  constructor() {
    bus.on("changed", () => this.pixels[0]++);
  }
}

/** @param {number} count */
function fill(count) {
  let seed = 1;
  /** @param {number} below */
  const random = (below) => (seed = (seed * 48271) % 0x7fffffff) % below;
  const all = Array.from({ length: count }, (_, id) => new Customer(`c-${id}`));
  for (const customer of all) {
    customers.set(customer.name, customer);
    customer.orders = Array.from({ length: 1 + random(5) }, () => new Order(customer, `o-${random(1e9)}`));
  }
  for (const customer of all) {
    customer.referrer = all[random(count)];
    for (const order of customer.orders) order.related = all[random(count)].orders[0];
  }
}

/** @type {Record<string, (objects: number) => unknown>} */
const shapes = {
  shop: (objects) => fill(Math.floor(objects / OBJECTS_PER_CUSTOMER)),
  types(objects) {
    const types = Array.from({ length: 50_000 }, (_, id) => vm.runInThisContext(`(class Tag${id} {})`));
    return Array.from({ length: objects }, (_, id) => new types[id % types.length]());
  },
  list(objects) {
    let head = new Link();
    for (let count = 1; count < objects; count++) head = new Link(head);
    return head;
  },
  array: (objects) => Array.from({ length: objects }, () => new Link()),
  handles(objects) {
    const keys = Array.from({ length: objects / 2 }, () => new Link());
    for (const key of keys) notes.set(key, new Link());
    return keys;
  },
};

const [objects, shape, file] = process.argv.slice(2);
const kept = shapes[shape](Number(objects));
Array.from({ length: VIEWS }, () => new CartView());
process.on("exit", () => [bus, customers, notes, kept]);
setImmediate(() => v8.writeHeapSnapshot(file));
