// A service whose every request leaves a timer running, unless it is run with `--fixed`.
"use strict";

const { createServer } = require("node:http");

const isFixed = process.argv.includes("--fixed");

class Session {
  items = ["tea", "milk"];
  lastSeen = Date.now();

  constructor() {
    this.heartbeat = setInterval(() => (this.lastSeen = Date.now()), 60_000);
  }

  close() {
    if (isFixed) clearInterval(this.heartbeat);
  }
}

const server = createServer((_request, response) => {
  const session = new Session();
  response.end(JSON.stringify(session.items));
  session.close();
});
server.listen(0, "127.0.0.1", () => console.log("listening"));
