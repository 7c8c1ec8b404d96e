// graphql-tag keeps every query that has had a value written into it. The twin keeps the last 250.
// After: https://github.com/apollographql/graphql-tag/issues/356
// Holder: docCache
// Batch: 2
"use strict";

const { parse } = require("graphql");
const { gql } = require("graphql-tag");
const { LRUCache } = require("lru-cache");

const recent = new LRUCache({ max: 250 });

/** @param {string} query */
function parseRecent(query) {
  if (!recent.has(query)) recent.set(query, parse(query, { noLocation: true }));
  return recent.get(query);
}

/**
 * @param {boolean} fixed
 * @param {number} number
 */
exports.round = (fixed, number) => {
  const query = `{ order(id: ${number}) { status total lines { sku quantity } customer { name city } } }`; // <- leak
  const parsed = fixed ? parseRecent(query) : gql(query); // <- leak
  return parsed.definitions.length;
};
