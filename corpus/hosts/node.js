// Plays one round of a case for each line of input. Its arguments are the case's file, and `leaky` or `fixed`.
"use strict";

/** @type {{ round: Round }} */
const { round } = require(process.argv[2]);
let number = 0;

process.stdin.on("data", async () => {
  await round(process.argv[3] === "fixed", number++);
  console.log("done");
});
console.log("ready");
