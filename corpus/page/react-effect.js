// An effect in React 18 adds a listener to the window and returns no clean-up.
// After: https://github.com/bumbeishvili/org-chart/pull/242
// Holder: Window | resize
// Quick: yes

import { createElement, useEffect, useRef } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { fixed, main, onClose, onOpen } from "../hosts/page.js";

function Chart() {
  const frame = useRef(null);
  useEffect(() => {
    const element = frame.current;
    const fit = () => (element.style.width = `${innerWidth}px`); // <- leak
    addEventListener("resize", fit); // <- leak
    return fixed ? () => removeEventListener("resize", fit) : undefined;
  }, []);
  return createElement("section", { ref: frame }, createElement("p", null, "Sales"));
}

const root = createRoot(main);
onOpen(() => flushSync(() => root.render(createElement(Chart))));
onClose(() => flushSync(() => root.render(null)));
