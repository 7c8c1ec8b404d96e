// Serves the files of the working directory on loopback.
"use strict";

const { readFile } = require("node:fs");
const { createServer } = require("node:http");
const { basename } = require("node:path");

createServer((request, response) => {
  const name = basename(new URL(request.url ?? "", "http://127.0.0.1").pathname);
  readFile(name, (error, content) => {
    response.writeHead(error ? 404 : 200, { "content-type": name.endsWith(".js") ? "text/javascript" : "text/html" });
    response.end(error ? "There is no such file." : content);
  });
}).listen(0, "127.0.0.1", () => console.log("ready"));
process.stdin.on("end", () => process.exit()).resume();
