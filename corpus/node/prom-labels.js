// A label that has an id in it makes a new series in prom-client for each request.
// After: https://github.com/apache/shenyu/issues/6671
// Holder: hashMap | requests | Histogram
"use strict";

const { Histogram } = require("prom-client");

const requests = new Histogram({ name: "requests", help: "Their duration", labelNames: ["path"] });

/** @type {Round} */
exports.round = (fixed, number) => {
  requests.observe({ path: fixed ? "/orders/:id" : `/orders/${number}` }, 0.2); // <- leak
};
