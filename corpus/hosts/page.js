// What every page case has: a round is a click on #open and then one on #close.

export const fixed = location.search === "?fixed";
export const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** @param {() => unknown} handler */
export const onOpen = (handler) => document.querySelector("#open")?.addEventListener("click", handler);
/** @param {() => unknown} handler */
export const onClose = (handler) => document.querySelector("#close")?.addEventListener("click", handler);
