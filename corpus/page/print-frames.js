// Each receipt is laid out for printing in a new hidden frame. The twin removes the one before.
// After: https://github.com/tanathos/jquery.jqprint/pull/9
// Holder: frames | elements
// Batch: 2

import { fixed, main, onClose, onOpen } from "../hosts/page.js";

let visits = 0;

/** @param {Element} receipt */
function layOut(receipt) {
  if (fixed) document.querySelector("iframe.print")?.remove();
  const frame = document.createElement("iframe"); // <- leak
  frame.className = "print";
  frame.hidden = true;
  document.body.append(frame); // <- leak
  frame.contentDocument?.body.append(receipt.cloneNode(true)); // <- leak
}

onOpen(() => {
  main.innerHTML = `<article><h1>Receipt ${visits}</h1><p>Two coffees and a roll</p></article>`;
  // One customer in five wants it on paper.
  if (visits++ % 5 === 0) layOut(main.children[0]);
});
onClose(() => main.replaceChildren());
