// Video frames queue on the WebSocket of a viewer that has stopped reading. The twin drops them past 1 MiB.
// After: https://github.com/websockets/ws/issues/1830
// Holder: buffered | _writableState | clients
// Batch: 2
"use strict";

const { once } = require("node:events");
const { setImmediate } = require("node:timers/promises");
const { WebSocket, WebSocketServer } = require("ws");

const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
const viewer = once(server, "listening").then(async () => {
  const socket = new WebSocket(`ws://127.0.0.1:${server.address().port}`);
  await once(socket, "open");
  socket.pause();
  return socket;
});

/**
 * @param {boolean} fixed
 * @param {number} number
 */
exports.round = async (fixed, number) => {
  await viewer;
  const frame = Buffer.alloc(48 * 1024, number); // <- leak
  for (const client of server.clients) {
    if (fixed && client.bufferedAmount > 1024 * 1024) continue;
    client.send(frame); // <- leak
  }
  await setImmediate();
};
