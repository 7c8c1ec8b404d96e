// The address of each preview is never revoked, so the browser keeps its blob.
// After: https://github.com/nolanlawson/pinafore/issues/1402
// Holder: blob

import { fixed, onClose, onOpen } from "../hosts/page.js";

let preview = "";

onOpen(() => {
  preview = URL.createObjectURL(new Blob([new Uint8Array(20_000)])); // <- leak
});
onClose(() => fixed && URL.revokeObjectURL(preview));
