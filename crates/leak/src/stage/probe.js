// Runs in every document of a measured page, before the page's own scripts.
"use strict";

(() => {
  /** What is kept in an object of this name is left out of the verdict. */
  class FirsthandProbe {
    /** The addresses of blobs that have not been revoked. The browser does not say which those are. */
    blobs = new Set();

    constructor() {
      const [{ createObjectURL, revokeObjectURL }, blobs] = [URL, this.blobs];
      URL.createObjectURL = (object) => {
        const address = createObjectURL(object);
        blobs.add(address);
        return address;
      };
      URL.revokeObjectURL = (address) => {
        blobs.delete(address);
        revokeObjectURL(address);
      };
    }

    /** @type {(selector: string, root?: Document | ShadowRoot) => Element | undefined} */
    find(selector, root = document) {
      const matches = [...root.querySelectorAll(selector)];
      if (matches.length > 0) return matches.find((element) => element.checkVisibility()) ?? matches[0];
      for (const { shadowRoot } of root.querySelectorAll("*")) {
        const found = shadowRoot && this.find(selector, shadowRoot);
        if (found) return found;
      }
      return undefined;
    }

    /**
     * Where a click reaches the element, once it is there and nothing covers it. An option is chosen at once.
     * @type {(selector: string) => { x: number, y: number } | "done" | null}
     */
    aim(selector) {
      const element = this.find(selector);
      if (!element || element.matches(":disabled")) return null;
      if (element instanceof HTMLOptionElement) {
        element.selected = true;
        for (const name of ["input", "change"]) element.closest("select")?.dispatchEvent(new Event(name, { bubbles: true }));
        return "done";
      }
      for (const scrolls of [false, true]) {
        if (scrolls) element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
        const box = element.getClientRects()[0];
        if (!box) return null;
        const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
        const hit = /** @type {Document} */ (element.getRootNode()).elementFromPoint(x, y);
        if (element.contains(hit) || hit?.closest("label")?.control === element) return { x, y };
      }
      return null;
    }

    /**
     * Focuses the element and selects what it has, so that typing replaces that.
     * @type {(selector: string) => "done" | null}
     */
    select(selector) {
      const element = this.find(selector);
      if (!(element instanceof HTMLElement)) return null;
      element.focus();
      if (/** @type {Document} */ (element.getRootNode()).activeElement !== element) return null;
      if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
      else getSelection()?.selectAllChildren(element);
      return "done";
    }

    /** Elements are counted by their path. An id with a digit is likely to differ each time, and is left out. */
    count() {
      const counts = { blobs: 0, frames: 0, elements: /** @type {Record<string, number>} */ ({}) };
      /** @type {[Element, string][]} */
      const unvisited = [...(document.documentElement?.children ?? [])].map((child) => [child, ""]);
      for (const [element, above] of unvisited) {
        const id = element.getAttribute("id") ?? "";
        const path = above + element.localName + (/^[a-z_-]{1,24}$/i.test(id) ? `#${id}` : "");
        counts.elements[path] = (counts.elements[path] ?? 0) + 1;
        const below = path.length > 400 ? above : `${path} > `;
        for (const child of [...element.children, ...(element.shadowRoot?.children ?? [])]) unvisited.push([child, below]);
        if (element instanceof HTMLIFrameElement) {
          counts.frames++;
          for (const child of element.contentDocument?.documentElement?.children ?? []) unvisited.push([child, below]);
          if (element.contentDocument) counts.blobs += Reflect.get(element.contentWindow ?? {}, key)?.blobs.size ?? 0;
        }
      }
      counts.blobs += this.blobs.size;
      return counts;
    }

    /** It is done once the page has drawn and has handled all that was queued before. */
    settle() {
      return new Promise((done) => {
        const fallback = setTimeout(() => done(true), 200);
        requestAnimationFrame(() => {
          clearTimeout(fallback);
          setTimeout(() => done(true));
        });
      });
    }

    hasLoaded() {
      const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
      return location.protocol !== "chrome-error:" && !(entry?.responseStatus >= 400);
    }

    /** @type {(address: string) => string} */
    resolve(address) {
      return new URL(address, location.href).href;
    }
  }

  const key = Symbol.for("firsthand");
  Object.defineProperty(globalThis, key, { value: new FirsthandProbe(), configurable: true });
})();
