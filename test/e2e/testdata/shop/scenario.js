// Wins the sample shop's lottery, opens an item, adds it to the cart, and expects a coupon after leaving its page.
const winningStatus = 5;

export default async function runScenario(context, siteUrl) {
  const page = await context.newPage();
  await page.goto(`${siteUrl}/promo/lottery`);
  let status;
  while (status !== winningStatus) {
    const [response] = await Promise.all([page.waitForResponse("**/api/lottery/draw"), page.click("#draw")]);
    status = (await response.json()).status;
  }
  await page.click(".product-grid a");
  await page.click("#add");
  // Waits until the SDK has loaded its indexes and rules modules.
  await page.waitForFunction(
    () => performance.getEntriesByType("resource").filter(({ name }) => /-(indexes|rules)\.js/.test(name)).length === 2,
  );
  await page.goto(siteUrl);
  await page.getByText("Take 10% off").waitFor();
  await page.evaluate(() => window.footfall.flush());
}
