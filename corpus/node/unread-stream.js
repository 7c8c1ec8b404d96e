// A stream that is dropped before its end keeps its file open.
// After: https://github.com/nodejs/node/issues/1834
// Holder: descriptors
"use strict";

const { once } = require("node:events");
const { createReadStream } = require("node:fs");

/** @type {AsyncRound} */
exports.round = async (fixed) => {
  const file = createReadStream(process.execPath, { highWaterMark: 16 }); // <- leak
  await once(file, "readable");
  if (fixed) await once(file.destroy(), "close");
};
