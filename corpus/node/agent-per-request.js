// Each request has a keep-alive agent of its own, whose idle socket stays open.
// After: https://github.com/mojaloop/project/issues/4204
// Holder: descriptors | freeSockets
// Batch: 2
"use strict";

const { once } = require("node:events");
const http = require("node:http");

// Stands for an upstream that never hangs up on an idle connection.
const upstream = http.createServer((_request, response) => response.end("accepted"));
upstream.keepAliveTimeout = 0;
const listening = once(upstream.listen(0, "127.0.0.1"), "listening");
const shared = new http.Agent({ keepAlive: true });

/**
 * @param {boolean} fixed
 * @param {number} number
 */
exports.round = async (fixed, number) => {
  await listening;
  const { port } = /** @type {import("node:net").AddressInfo} */ (upstream.address());
  const agent = fixed ? shared : new http.Agent({ keepAlive: true }); // <- leak
  const request = http.get({ host: "127.0.0.1", port, path: `/transfers/${number}`, agent }); // <- leak
  const [response] = await once(request, "response");
  await once(response.resume(), "end");
};
