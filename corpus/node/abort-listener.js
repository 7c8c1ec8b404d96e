// Each request listens to one AbortSignal that lasts as long as the server.
// After: https://github.com/browserbase/sdk-node/issues/203
// Holder: shutdown | AbortSignal
"use strict";

const { setMaxListeners } = require("node:events");

const shutdown = new AbortController();
setMaxListeners(0, shutdown.signal);

/** @type {Round} */
exports.round = (fixed) => {
  const request = new AbortController(); // <- leak
  const cancel = () => request.abort(); // <- leak
  shutdown.signal.addEventListener("abort", cancel); // <- leak
  if (fixed) shutdown.signal.removeEventListener("abort", cancel);
};
