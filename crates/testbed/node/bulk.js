// Writes a snapshot for the benchmark. Its arguments are about how many objects to make, and the file.
// It has maps, arrays, strings and random cross-references, and leaks 1,000 CartViews.
"use strict";

const { EventEmitter } = require("node:events");
const v8 = require("node:v8");

const VIEWS = 1000;
/** A customer, its name, its array with its storage, and three orders with a note each. */
const OBJECTS_PER_CUSTOMER = 10;

const bus = new EventEmitter().setMaxListeners(0);
/** @type {Map<string, Customer>} */
const customers = new Map();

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
  Array.from({ length: VIEWS }, () => new CartView());
}

fill(Math.floor(Number(process.argv[2]) / OBJECTS_PER_CUSTOMER));
process.on("exit", () => [bus, customers]);
setImmediate(() => v8.writeHeapSnapshot(process.argv[3]));
