// A page whose every cart stays listening to the window, and so keeps its detached nodes, unless it is opened with `?fixed`.
"use strict";

const isFixed = new URLSearchParams(location.search).has("fixed");

class CartDialog {
  element = document.createElement("section");
  fit = () => (this.element.style.width = `${innerWidth / 2}px`);

  constructor() {
    this.element.innerHTML = '<ul><li>Tea<li>Milk</ul><button id="CloseCart">Close</button>';
    this.element.querySelector("button")?.addEventListener("click", () => this.close());
    document.querySelector("main")?.append(this.element);
    addEventListener("resize", this.fit);
  }

  close() {
    this.element.remove();
    if (isFixed) removeEventListener("resize", this.fit);
  }
}

document.getElementById("OpenCart")?.addEventListener("click", () => new CartDialog());
