// The corpus's peer: memlab opens and closes a page case, and prints how many leaks it finds.
// Its arguments are the folder that memlab is installed in, the browser, and the page's address.
"use strict";

const { createRequire } = require("node:module");
const path = require("node:path");

const [folder, chromiumBinary, url] = process.argv.slice(2);
const memlab = createRequire(path.resolve(folder, "index.js"))("@memlab/api");

/** @type {(control: string) => (page: { click(selector: string): Promise<void> }) => Promise<void>} */
const click = (control) => (page) => page.click(control);
const scenario = { url: () => url, action: click("#open"), back: click("#close") };

memlab.config.useXVFB = false;
memlab
  .run({ scenario, chromiumBinary, skipWarmup: true, consoleMode: memlab.ConsoleMode.SILENT })
  .then((/** @type {{ leaks: unknown[] }} */ { leaks }) => console.log(String(leaks.length)));
