// A toast is hidden, and stays under the body.
// After: a common kind of report
// Holder: elements | body

import { fixed, onClose, onOpen } from "../hosts/page.js";

/** @type {HTMLElement} */
let toast;

onOpen(() => {
  toast = document.createElement("aside"); // <- leak
  toast.textContent = "Saved";
  document.body.append(toast); // <- leak
});
onClose(() => (fixed ? toast.remove() : (toast.hidden = true)));
