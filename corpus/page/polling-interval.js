// A panel polls on an interval that outlives it.
// After: https://github.com/alibaba/butterfly/issues/970
// Holder: Panel | timer

import { fixed, main, onClose, onOpen } from "../hosts/page.js";

class Panel {
  view = main.appendChild(document.createElement("output"));
  timer = setInterval(() => (this.view.value = "fresh"), 3_600_000); // <- leak
}

/** @type {Panel} */
let panel;

onOpen(() => (panel = new Panel())); // <- leak
onClose(() => {
  panel.view.remove();
  if (fixed) clearInterval(panel.timer);
});
