// debug 4.1.1 lists every logger that it makes.
// After: https://github.com/debug-js/debug/issues/678
// Holder: instances
// Quick: yes
"use strict";

const [old, current] = [require("debug-4.1"), require("debug")];

/** @type {Round} */
exports.round = (fixed, number) => {
  const log = (fixed ? current : old)("shop:request"); // <- leak
  log("request %d", number);
};
