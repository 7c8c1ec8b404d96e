// Bootstrap 5 keeps the buttons of a table that is removed without disposing of their tooltips.
// After: https://github.com/twbs/bootstrap/issues/38517
// Holder: elementMap | eventRegistry
// Batch: 2

import { Tooltip } from "bootstrap";
import { fixed, main, onClose, onOpen } from "../hosts/page.js";

function basket() {
  const table = document.createElement("table"); // <- leak
  const rows = ["Lamp", "Desk", "Chair", "Shelf", "Rug"].map(
    (name) => `<tr><td>${name}</td><td><button title="Take ${name} out of the basket">Remove</button></td></tr>`,
  );
  table.innerHTML = rows.join(""); // <- leak
  for (const button of table.querySelectorAll("button")) new Tooltip(button); // <- leak
  return table;
}

// The twin shows one table again, since even `dispose` leaves an entry in Bootstrap's registry of events.
const kept = fixed ? basket() : undefined;
onOpen(() => main.append(kept ?? basket()));
onClose(() => main.replaceChildren());
