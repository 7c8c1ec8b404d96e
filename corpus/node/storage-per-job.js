// Each job makes an AsyncLocalStorage, which Node before 24 lists until it is disabled.
// After: https://github.com/openclaw/openclaw/issues/141132
// Holder: storageList
// Batch: 2
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");

/** @typedef {AsyncLocalStorage<{ id: number }>} Context */

/** @type {Context} */
const shared = new AsyncLocalStorage();

/** @param {Context} context */
async function step(context) {
  await Promise.resolve();
  return context.getStore()?.id;
}

/**
 * @param {boolean} fixed
 * @param {number} number
 */
exports.round = (fixed, number) => {
  const context = fixed ? shared : new AsyncLocalStorage(); // <- leak
  return context.run({ id: number }, step, context); // <- leak
};
