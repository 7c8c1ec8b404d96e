// One function is subscribed again on every reconnection.
// After: a common kind of report
// Holder: connection | close
"use strict";

const { EventEmitter } = require("node:events");

const connection = new EventEmitter().setMaxListeners(0);

function onClose() {}

/** @type {Round} */
exports.round = (fixed) => {
  if (fixed) connection.off("close", onClose);
  connection.on("close", onClose); // <- leak
};
