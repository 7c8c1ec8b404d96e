// A subscription to a Subject that lives on is never ended.
// After: a common kind of report
// Holder: prices | observers
"use strict";

const { Subject } = require("rxjs");

const prices = new Subject();

class Quote {
  last = 0;
}

/** @type {Round} */
exports.round = (fixed, number) => {
  const quote = new Quote(); // <- leak
  const subscription = prices.subscribe((/** @type {number} */ price) => (quote.last = price)); // <- leak
  prices.next(number);
  if (fixed) subscription.unsubscribe();
};
