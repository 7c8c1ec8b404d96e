// Opens a file in headless Chromium, over a pipe and so with no port, and prints what an expression gives.
// Its arguments are the browser, the file, "light" or "dark", the expression, and optionally a file for a
// heap snapshot or, if it ends in .png, a screenshot. It fails on any error in the page or request by it.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const [executable, file, scheme, expression, output] = process.argv.slice(2);
const profile = fs.mkdtempSync(path.join(os.tmpdir(), "browser-"));
const flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync remote-debugging-pipe";
const browser = spawn(
  executable,
  [...flags.split(" "), `user-data-dir=${profile}`, ...(process.getuid?.() === 0 ? ["no-sandbox"] : [])].map((flag) => `--${flag}`),
  { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] },
);
browser.on("exit", () => fs.rmSync(profile, { recursive: true, force: true, maxRetries: 10 }));

const url = pathToFileURL(file).href;
const waiting = new Map();
const [problems, chunks] = [[], []];
let unread = "";
browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (unread + text).split("\0");
  unread = messages.pop();
  for (const { id, method, params, result, error } of messages.map((message) => JSON.parse(message))) {
    if (error || method === "Runtime.exceptionThrown" || method === "Log.entryAdded") problems.push(error ?? params);
    if (method === "Network.requestWillBeSent" && params.request.url !== url) problems.push(params.request.url);
    if (method === "HeapProfiler.addHeapSnapshotChunk") chunks.push(params.chunk);
    waiting.get(id ?? method)?.(result);
  }
});

const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
let [lastId, sessionId] = [0, undefined];
function send(method, params = {}) {
  browser.stdio[3].write(`${JSON.stringify({ id: ++lastId, sessionId, method, params })}\0`);
  return next(lastId);
}

async function main() {
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  for (const domain of ["Page", "Runtime", "Log", "Network"]) await send(`${domain}.enable`);
  await send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: scheme }] });
  await send("Emulation.setDeviceMetricsOverride", { width: 1100, height: 700, deviceScaleFactor: 1, mobile: false });
  await Promise.all([next("Page.loadEventFired"), send("Page.navigate", { url })]);
  const { result, exceptionDetails } = await send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
  if (output?.endsWith(".png")) {
    fs.writeFileSync(output, (await send("Page.captureScreenshot", { captureBeyondViewport: true })).data, "base64");
  } else if (output) {
    await send("HeapProfiler.takeHeapSnapshot");
    fs.writeFileSync(output, chunks.join(""));
  }
  if (exceptionDetails || problems.length > 0) throw new Error(JSON.stringify([exceptionDetails, problems]));
  console.log(JSON.stringify(result.value ?? null));
}

setTimeout(() => browser.kill(), 120_000).unref();
main().finally(() => {
  sessionId = undefined;
  send("Browser.close");
});
