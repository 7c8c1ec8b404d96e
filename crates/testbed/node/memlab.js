// The benchmark's peer: memlab loads a snapshot, finds its paths, and counts the objects of one name.
// Its arguments are the folder that memlab is installed in, the snapshot, and the name.
"use strict";

const { createRequire } = require("node:module");
const path = require("node:path");

const [folder, snapshot, name] = process.argv.slice(2);
const memlab = createRequire(path.resolve(folder, "index.js"))("@memlab/heap-analysis");

/** @typedef {{ type: string, name: string, pathEdge: unknown }} HeapNode */

memlab.getFullHeapFromFile(snapshot).then((/** @type {{ nodes: HeapNode[] }} */ heap) => {
  let held = 0;
  heap.nodes.forEach((node) => void (held += Number(node.type === "object" && node.name === name && !!node.pathEdge)));
  console.log(JSON.stringify({ nodes: heap.nodes.length, held }));
});
