// A Vue 3 component subscribes to an event bus and never leaves it.
// After: a common kind of report
// Holder: bus | all | saved

import mitt from "mitt";
import { createApp, h, onUnmounted, ref } from "vue";
import { fixed, main, onClose, onOpen } from "../hosts/page.js";

const bus = mitt();

function setup() {
  const saves = ref(0);
  const count = () => saves.value++; // <- leak
  bus.on("saved", count); // <- leak
  if (fixed) onUnmounted(() => bus.off("saved", count));
  return () => h("p", saves.value);
}

/** @type {{ mount(parent: Element): void, unmount(): void }} */
let app;
onOpen(() => (app = createApp({ setup })).mount(main));
onClose(() => app.unmount());
