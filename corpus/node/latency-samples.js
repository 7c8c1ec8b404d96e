// Every duration is kept, to compute percentiles from.
// After: a common kind of report
// Holder: samples
"use strict";

const latency = { samples: /** @type {number[]} */ ([]) };

/** @type {Round} */
exports.round = (fixed, number) => {
  for (let call = 0; call < 20; call++) {
    latency.samples.push(number + call / 20); // <- leak
  }
  if (fixed && latency.samples.length > 2000) latency.samples.splice(0, 20);
};
