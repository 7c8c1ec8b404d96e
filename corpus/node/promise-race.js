// Each race against a promise that never settles stays on that promise.
// After: https://github.com/nodejs/node/issues/17469
// Holder: stopped
"use strict";

const stopped = new Promise(() => {});

/** @type {AsyncRound} */
exports.round = async (fixed, number) => {
  const reply = Promise.resolve({ number, rows: new Array(50).fill(number) }); // <- leak
  await Promise.race([reply, fixed ? new Promise(() => {}) : stopped]); // <- leak
};
