// A file is required afresh on every fourth request, and each old copy stays a child of the module that asked.
// After: https://github.com/nodejs/node/issues/14569
// Holder: children
// Batch: 2
"use strict";

const file = require.resolve("ajv/dist/refs/json-schema-draft-07.json");
let schema = require(file);

/** @param {boolean} fixed */
function reload(fixed) {
  delete require.cache[file];
  if (fixed) module.children = module.children.filter((child) => child.filename !== file);
  schema = require(file); // <- leak
}

/**
 * @param {boolean} fixed
 * @param {number} number
 */
exports.round = (fixed, number) => {
  if (number % 4 === 0) reload(fixed);
  return "required" in schema.properties;
};
