// A Meter of measured-core starts an interval that nobody ends.
// After: https://github.com/idanto/express-node-metrics/issues/19
// Holder: Meter
"use strict";

const { Meter } = require("measured-core");

/** @type {Round} */
exports.round = (fixed) => {
  const meter = new Meter(); // <- leak
  meter.mark();
  if (fixed) meter.end();
};
