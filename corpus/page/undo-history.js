// An editor keeps every state for undo. The twin keeps the last 100.
// After: a common kind of report
// Holder: history

import { fixed, main, onClose, onOpen } from "../hosts/page.js";

/** @type {{ html: string, at: number }[]} */
const history = [];

onOpen(() => {
  main.textContent = `Edited at ${performance.now()}`;
  history.push({ html: main.innerHTML, at: Date.now() }); // <- leak
});
onClose(() => fixed && history.length > 100 && history.shift());
