// The round of `examples/leak/spa`, as a scenario for fuite. With WAITS set, it waits for the network after
// each click, as fuite's default scenario does.

/** @param {{ click(selector: string): Promise<void>, waitForNetworkIdle(): Promise<void> }} page */
export async function iteration(page) {
  for (const control of ["#OpenCart", "#CloseCart"]) {
    await page.click(control);
    if (process.env.WAITS) await page.waitForNetworkIdle();
  }
}
