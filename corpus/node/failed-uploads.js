// The one upload in seven that fails is never taken off the list.
// After: a common kind of report
// Holder: pending
"use strict";

/** @type {Map<number, Buffer>} */
const pending = new Map();

/** @type {Round} */
exports.round = (fixed, number) => {
  const body = Buffer.alloc(256 << 10, 1); // <- leak
  pending.set(number, body); // <- leak
  if (fixed || number % 7 !== 0) pending.delete(number);
};
