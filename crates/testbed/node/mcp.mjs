// The official MCP client, driven by lines of JSON. It starts the command in its arguments, and prints the tools.
// Each line that it reads is a call, or `"cancel"` for those under way, and each call gets a line in answer.
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/** @param {unknown} value */
const print = (value) => console.log(JSON.stringify(value));

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "testbed", version: "1" });
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(new StdioClientTransport({ command, args, env }));
print(await client.listTools());

let canceller = new AbortController();
for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  if (call === "cancel") {
    canceller.abort();
    canceller = new AbortController();
  } else {
    const options = { signal: canceller.signal, timeout: 300_000 };
    client.callTool(call, undefined, options).then(print, (error) => print({ rejected: String(error) }));
  }
}
await client.close();
