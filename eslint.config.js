"use strict";

const { configs } = require("@eslint/js");

// tsc knows the globals, and reports a name that is undefined.
module.exports = [configs.recommended, { languageOptions: { sourceType: "commonjs" }, rules: { "no-undef": "off" } }];
