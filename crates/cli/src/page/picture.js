// Draws retained size as an icicle chart. Names reach the page only as text.
"use strict";

/**
 * @typedef {object} Box
 * @property {Box | undefined} parent
 * @property {Box[]} children
 * @property {string} label
 * @property {number} bytes
 * @property {string} size
 * @property {string} objects
 */

{
  const ROW_HEIGHT = 26;
  /** As a share of the picture's width. */
  const NARROWEST = 0.003;

  /** @param {string} id */
  const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const [picture, caption] = [element("picture"), element("caption")];

  /** @type {[number, string, number, string, string][]} */
  const entries = JSON.parse(element("boxes").textContent ?? "[]");
  /** @type {Box[]} */
  const boxes = [];
  for (const [parentIndex, label, bytes, size, objects] of entries) {
    const box = { parent: boxes[parentIndex], children: [], label, bytes, size, objects };
    box.parent?.children.push(box);
    boxes.push(box);
  }

  /** @param {Box} box */
  const describe = (box) => `${box.label}: ${box.size} retained by ${box.objects} object${box.objects === "1" ? "" : "s"}`;

  /**
   * @param {Box} box
   * @param {number} row
   * @param {number} left
   * @param {number} width
   */
  const addButton = (box, row, left, width) => {
    const button = document.createElement("button");
    button.textContent = `${box.label.replace(/(\w+\.)+(?=\w)/g, "")}  ${box.size}`;
    button.title = describe(box);
    Object.assign(button.style, { top: `${row * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    // One type has one colour wherever it is.
    const hue = [...box.label].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
    button.style.setProperty("--hue", String(hue));
    button.onclick = () => zoomTo(box).focus({ preventScroll: true });
    button.onfocus = button.onpointerenter = () => (caption.textContent = describe(box));
    return picture.appendChild(button);
  };

  /**
   * Draws what is below a box, and returns the last row that it used.
   * @param {Box} box
   * @param {number} row
   * @param {number} left
   * @param {number} total The bytes that fill the picture's width.
   * @returns {number}
   */
  const drawBelow = (box, row, left, total) => {
    let lastRow = row;
    for (const child of box.children.filter((child) => child.bytes >= NARROWEST * total)) {
      addButton(child, row + 1, left, child.bytes / total);
      lastRow = Math.max(lastRow, drawBelow(child, row + 1, left, total));
      left += child.bytes / total;
    }
    return lastRow;
  };

  /** @param {Box} box */
  const zoomTo = (box) => {
    /** @type {Box[]} */
    const above = [];
    for (let holder = box.parent; holder; holder = holder.parent) above.unshift(holder);
    picture.replaceChildren();
    above.forEach((holder, row) => addButton(holder, row, 0, 1).classList.add("above"));
    const button = addButton(box, above.length, 0, 1);
    picture.style.height = `${(drawBelow(box, above.length, 0, Math.max(box.bytes, 1)) + 1) * ROW_HEIGHT}px`;
    caption.textContent = describe(box);
    return button;
  };

  zoomTo(boxes[0]);
}
