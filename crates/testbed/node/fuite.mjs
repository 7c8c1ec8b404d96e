// A scenario for fuite that clicks each of the selectors in CONTROLS, with no waits.

/** @param {{ click(selector: string): Promise<void> }} page */
export async function iteration(page) {
  for (const control of (process.env.CONTROLS ?? "").split(" ")) await page.click(control);
}
