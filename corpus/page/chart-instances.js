// Chart.js lists each chart until it is destroyed.
// After: https://github.com/SauravKanchan/svelte-chartjs/issues/25
// Holder: instances | Chart

import Chart from "chart.js/auto";
import { fixed, main, onClose, onOpen } from "../hosts/page.js";

/** @type {{ destroy(): void }} */
let chart;
const options = { animation: false, responsive: false, scales: { x: { display: false }, y: { display: false } } };

onOpen(() => {
  const canvas = Object.assign(main.appendChild(document.createElement("canvas")), { width: 40, height: 20 }); // <- leak
  chart = new Chart(canvas, { type: "bar", data: { labels: ["a"], datasets: [{ data: [1] }] }, options }); // <- leak
});
onClose(() => {
  if (fixed) chart.destroy();
  main.replaceChildren();
});
