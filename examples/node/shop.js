// A shop that leaks every cart view that it opens.
"use strict";

const { EventEmitter } = require("node:events");

const bus = new EventEmitter().setMaxListeners(0);

class CartView {
  pixels = new Array(128).fill(0);
  redraw = () => this.pixels[0]++;

  constructor() {
    bus.on("changed", this.redraw);
  }

  // The leak: this should also run `bus.off("changed", this.redraw)`.
  close() {
    this.pixels.fill(0);
  }
}

function visit() {
  const view = new CartView();
  bus.emit("changed");
  view.close();
}

for (let count = 0; count < 1000; count++) visit();
process.stdin.on("data", visit);
console.log("ready");
