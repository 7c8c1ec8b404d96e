// Emotion adds a rule for good for each width that a progress bar has had.
// After: https://github.com/emotion-js/emotion/issues/2473
// Holder: registered | inserted
// Batch: 2

import { css } from "@emotion/css";
import { fixed, main, onClose, onOpen } from "../hosts/page.js";

const look = { height: 8, borderRadius: 4, background: "seagreen", transition: "opacity 0.2s" };
let received = 0;

onOpen(() => {
  received += 1337;
  const width = `${(100 * received) / (received + 1e6)}%`;
  const bar = main.appendChild(document.createElement("div"));
  if (fixed) {
    bar.className = css(look);
    bar.style.width = width;
  } else {
    bar.className = css({ ...look, width }); // <- leak
  }
});
onClose(() => main.replaceChildren());
