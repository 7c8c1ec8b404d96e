// Filters a report's clusters, and draws a page of them at a time. Names reach the page only as text.
"use strict";

/**
 * A number that is no line is an index into the texts. A template's number is 0 where there is none.
 * @typedef {[tool: number, rule: number, line: number, message: number, template: number]} Finding
 * @typedef {[path: number, line: number, severity: number, confidence: number, category: number, labels: number[], findings: Finding[]]} Cluster
 */

{
  const PAGE = 100;
  const MAX_PLACES = 10;
  const SEVERITIES = ["P0", "P1", "P2", "P3"];
  const NOWHERE = "(no location)";

  /** @param {string} id */
  const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
  /** @type {{ texts: string[], clusters: Cluster[] }} */
  const { texts, clusters } = JSON.parse(element("data").textContent ?? "");
  /** @type {string[] | undefined} */
  let lowerCaseTexts;
  /** A folder with its final slash, a file, or nothing for everywhere. */
  let place = "";
  let matching = clusters;

  /** @param {number} number */
  const count = (number) => number.toLocaleString("en-US");
  /** @param {Cluster} cluster */
  const pathOf = (cluster) => texts[cluster[0]] || NOWHERE;

  /**
   * @param {string} tag
   * @param {string} className
   * @param {(Node | string)[]} children
   */
  const make = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), className ? { className } : {});
    made.append(...children);
    return made;
  };

  /** @param {Finding} finding */
  const drawFinding = ([tool, rule, line, message, template]) => {
    const evidence = /** @type {HTMLTemplateElement | null} */ (document.getElementById(`evidence-${template}`));
    const origin = make("p", "note", make("code", "", texts[rule]), ` · ${texts[tool]}${line ? ` · line ${line}` : ""}`);
    return make("div", "", origin, make("p", "", texts[message]), evidence?.content.cloneNode(true) ?? "");
  };

  /**
   * @param {HTMLElement} details
   * @param {Finding[]} findings
   */
  const addFindings = (details, findings) => {
    details.append(...findings.slice(0, PAGE).map(drawFinding));
    if (findings.length <= PAGE) return;
    const more = details.appendChild(make("div", "", make("button", "", `Show more of ${count(findings.length - PAGE)}`)));
    more.onclick = () => (more.remove(), addFindings(details, findings.slice(PAGE)));
  };

  /** @param {Cluster} cluster */
  const drawCluster = (cluster) => {
    const [, line, severity, confidence, category, labels, findings] = cluster;
    const title = make(
      "h3",
      "",
      make("b", "", `${texts[severity]} ${texts[confidence]}`),
      make("code", "", pathOf(cluster) + (line ? `:${line}` : "")),
      ...[category, ...labels].map((label) => make("small", "", texts[label])),
    );
    const others = findings.length > 1 ? ` and ${count(findings.length - 1)} more` : "";
    const lead = make("span", "note", `${texts[findings[0][1]]}${others}: ${texts[findings[0][3]]}`);
    const details = make("details", `${texts[severity]} ${texts[confidence]}`, make("summary", "", title, lead));
    details.addEventListener("toggle", () => addFindings(details, findings), { once: true });
    return details;
  };

  const showMore = () => {
    const list = element("clusters");
    list.append(...matching.slice(list.childElementCount, list.childElementCount + PAGE).map(drawCluster));
    element("more").hidden = list.childElementCount === matching.length;
  };

  /**
   * @param {string} destination
   * @param {(Node | string)[]} children
   */
  const link = (destination, ...children) => {
    const button = make("button", "", ...children);
    button.onclick = () => {
      place = destination;
      filter();
      /** @type {HTMLElement} */ (element("folder").lastChild).focus({ preventScroll: true });
    };
    return button;
  };

  /**
   * The files and folders directly in a folder, each with its clusters by severity.
   * @param {Map<string, number[]>} files
   * @param {string} folder
   * @returns {[string, number[]][]}
   */
  const contents = (files, folder) => {
    /** @type {Map<string, number[]>} */
    const entries = new Map();
    for (const [file, counts] of files) {
      const entry = file.slice(0, file.indexOf("/", folder.length) + 1 || undefined);
      entries.set(entry, counts.map((number, index) => number + (entries.get(entry)?.[index] ?? 0)));
    }
    const [only] = entries.keys();
    // A folder that has all of them says nothing about where they are.
    return entries.size === 1 && only.endsWith("/") && only !== folder ? contents(files, only) : [...entries];
  };

  /** @param {number} limit */
  const drawPlaces = (limit) => {
    /** @type {Map<string, number[]>} */
    const files = new Map();
    for (const cluster of matching) {
      const counts = files.get(pathOf(cluster)) ?? [0, 0, 0, 0];
      counts[SEVERITIES.indexOf(texts[cluster[2]])] += 1;
      files.set(pathOf(cluster), counts);
    }
    const folder = place.slice(0, place.lastIndexOf("/") + 1);
    const entries = contents(files, folder).map(([path, counts]) => ({ path, counts, total: counts.reduce((a, b) => a + b) }));
    entries.sort((a, b) => b.total - a.total);
    const rows = entries.slice(0, limit).map(({ path, counts, total }) => {
      const parts = counts.flatMap((number, index) => {
        const part = Object.assign(make("i", SEVERITIES[index]), { title: `${count(number)} at ${SEVERITIES[index]}` });
        part.style.width = `${(100 * number) / entries[0].total}%`;
        return number ? [part] : [];
      });
      return link(path, make("span", "", path.slice(folder.length)), make("span", "bar", ...parts), make("span", "", count(total)));
    });
    if (entries.length > limit) {
      const more = make("button", "note", `and ${count(entries.length - limit)} more`);
      more.onclick = () => drawPlaces(limit + PAGE);
      rows.push(more);
    }
    element("places").replaceChildren(...rows);
    const steps = place.match(/[^/]*\/|[^/]+/g) ?? [];
    const trail = steps.map((step, index) => link(steps.slice(0, index + 1).join(""), step));
    element("folder").replaceChildren(link("", "All folders"), ...trail);
  };

  const filter = () => {
    const [severity, confidence, tool] = ["severity", "confidence", "tool"].map((id) => element(id).value);
    const sought = element("search").value.trim().toLowerCase();
    const hits = sought ? (lowerCaseTexts ??= texts.map((text) => text.toLowerCase())).map((text) => text.includes(sought)) : [];
    const isFolder = place === "" || place.endsWith("/");
    matching = clusters.filter(
      (cluster) =>
        (!severity || texts[cluster[2]] === severity) &&
        (!confidence || texts[cluster[3]] === confidence) &&
        (isFolder ? pathOf(cluster).startsWith(place) : pathOf(cluster) === place) &&
        (!tool || cluster[6].some((finding) => texts[finding[0]] === tool)) &&
        (!sought ||
          [cluster[0], cluster[4], ...cluster[5]].some((text) => hits[text]) ||
          cluster[6].some((finding) => hits[finding[1]] || hits[finding[3]])),
    );
    const share = matching.length === clusters.length ? "" : `${count(matching.length)} of `;
    element("shown").textContent = `${share}${count(clusters.length)} cluster${clusters.length === 1 ? "" : "s"}`;
    element("clusters").replaceChildren();
    showMore();
    drawPlaces(MAX_PLACES);
  };

  /**
   * @param {string} id
   * @param {(cluster: Cluster) => Iterable<number>} valuesOf
   */
  const offer = (id, valuesOf) => {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const cluster of clusters) {
      for (const value of valuesOf(cluster)) counts.set(texts[value], (counts.get(texts[value]) ?? 0) + 1);
    }
    element(id).append(new Option("All", ""));
    for (const value of [...counts.keys()].sort()) {
      element(id).append(new Option(`${value} (${count(counts.get(value) ?? 0)})`, value));
    }
  };

  offer("severity", (cluster) => [cluster[2]]);
  offer("confidence", (cluster) => [cluster[3]]);
  offer("tool", (cluster) => new Set(cluster[6].map((finding) => finding[0])));
  element("filters").oninput = filter;
  element("filters").onsubmit = (event) => event.preventDefault();
  element("more").onclick = showMore;
  filter();
}
