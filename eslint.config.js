"use strict";

const { configs } = require("@eslint/js");

// tsc knows the globals, and reports a name that is undefined.
module.exports = [
  configs.recommended,
  { rules: { "no-undef": "off" } },
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs" } },
  { files: ["corpus/page/*.js", "corpus/hosts/page.js"], languageOptions: { sourceType: "module" } },
];
