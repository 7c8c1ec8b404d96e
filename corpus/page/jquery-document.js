// A menu binds a jQuery handler to the document each time that it opens.
// After: a common kind of report
// Holder: keydown | events | Document

import $ from "jquery";
import { fixed, main, onClose, onOpen } from "../hosts/page.js";

onOpen(() => {
  const menu = $("<ul><li>Tea</li></ul>").appendTo(main); // <- leak
  $(document).on("keydown.menu", () => menu.hide()); // <- leak
});
onClose(() => {
  $(main).empty();
  if (fixed) $(document).off("keydown.menu");
});
