// Ajv 8 keeps every schema object that it has compiled.
// After: https://github.com/ajv-validator/ajv/issues/1413
// Holder: Ajv | _cache | ValueScope | ajv
"use strict";

const Ajv = require("ajv").default;

const ajv = new Ajv();
const schema = () => ({ type: "object", properties: { name: { type: "string" } } }); // <- leak
const shared = schema();

/** @type {Round} */
exports.round = (fixed) => {
  const validate = ajv.compile(fixed ? shared : schema()); // <- leak
  validate({ name: "tea" });
};
