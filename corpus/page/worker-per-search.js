// Each search starts a worker, which is never terminated.
// After: a common kind of report
// Holder: worker

import { fixed, onClose, onOpen } from "../hosts/page.js";

const script = URL.createObjectURL(new Blob(["onmessage = () => {}; setInterval(() => {}, 3600000)"]));
/** @type {Worker} */
let worker;

onOpen(() => {
  worker = new Worker(script); // <- leak
});
onClose(() => fixed && worker.terminate());
