// Prints the load time of each view of the console, from navigation until no element is aria-busy.
const range = { last: "30d" };
const formatInsightRoute = (kind, spec) =>
  `${kind}?spec=${encodeURIComponent(JSON.stringify({ range, [kind]: spec }))}`;
const views = [
  "",
  "real-time",
  "live",
  "insights",
  "insights/checkout",
  formatInsightRoute("trend", {}),
  formatInsightRoute("funnel", { within: "1d", steps: [{ event: "Searched" }, { event: "Product Added" }] }),
  formatInsightRoute("retention", {}),
  formatInsightRoute("paths", { after: { event: "Product Added" } }),
  "datasets/trial",
  "segments",
  "segments/buyers",
  "new-segment",
  "tags",
  "tags/top-sku",
  "people/user%3Au1",
  "rules",
  "deliveries/crm",
];

export default async function measureViews(context, link) {
  const page = await context.newPage();
  const waitUntilLoaded = () =>
    page.waitForFunction(() => document.querySelector("main h1") && !document.querySelector("[aria-busy=true]"));
  await page.goto(link);
  await waitUntilLoaded();
  for (const view of views) {
    await page.goto("about:blank");
    await page.goto(`${new URL(link).origin}/#/${view}`);
    await waitUntilLoaded();
    const seconds = await page.evaluate(() => performance.now() / 1000);
    const alerts = await page.getByRole("alert").allInnerTexts();
    if (alerts.length > 0) throw new Error(`${view}: ${alerts}`);
    console.log(`  console: /${view.split("?")[0].padEnd(18)} ${seconds.toFixed(3).padStart(9)}s`);
  }
}
