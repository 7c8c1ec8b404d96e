// An observer of the body is never disconnected.
// After: https://github.com/akiran/react-slick/issues/1312
// Holder: Observer | Slider

import { fixed, main, onClose, onOpen } from "../hosts/page.js";

class Slider {
  track = main.appendChild(document.createElement("div")); // <- leak
  observer = new ResizeObserver(() => (this.track.title = "resized")); // <- leak
}

/** @type {Slider} */
let slider;

onOpen(() => {
  slider = new Slider(); // <- leak
  slider.observer.observe(document.body); // <- leak
});
onClose(() => {
  slider.track.remove();
  if (fixed) slider.observer.disconnect();
});
