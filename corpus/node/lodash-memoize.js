// lodash's memoize has no limit. The twin is an LRU cache that takes 400 rounds to fill.
// After: https://github.com/LiskArchive/wamp-socket-cluster/issues/24
// Holder: render | cache | MapCache
// Quick: yes
"use strict";

const memoize = require("lodash/memoize");
const { LRUCache } = require("lru-cache");

const page = (/** @type {string} */ id) => ({ id, lines: id.split("") }); // <- leak
const render = memoize(page);
const recent = new LRUCache({ max: 400, memoMethod: page });

/** @type {Round} */
exports.round = (fixed, number) => {
  if (fixed) recent.memo(`order-${number}`);
  else render(`order-${number}`); // <- leak
};
