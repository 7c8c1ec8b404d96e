// Each payment asks winston for a logger of its own category, and the container keeps them all.
// After: https://github.com/CyberSource/cybersource-rest-client-node/issues/141
// Holder: loggers
// Batch: 2
"use strict";

const { Writable } = require("node:stream");
const winston = require("winston");

function settings() {
  const stream = new Writable({ write: (_line, _encoding, written) => written() });
  return { format: winston.format.json(), transports: [new winston.transports.Stream({ stream })] }; // <- leak
}

/** @param {string} category */
function loggerOf(category) {
  const { loggers } = winston;
  return loggers.has(category) ? loggers.get(category) : loggers.add(category, settings()); // <- leak
}

/**
 * @param {boolean} fixed
 * @param {number} number
 */
exports.round = (fixed, number) => {
  const log = loggerOf(fixed ? "payment" : `payment-${number}`); // <- leak
  log.info("authorised", { payment: number });
};
