// siteUrl is a file server for this directory. Its origin differs from ingest's, so the browser applies CORS.
export default async function sendCalls(context, siteUrl, cdnURL, writeKey) {
  const page = await context.newPage();
  page.on("response", (response) => {
    if (response.request().method() === "POST") console.log("status", response.status());
  });
  await page.goto(`${siteUrl}/?utm_campaign=spring`);
  await page.addScriptTag({ url: "/node_modules/@segment/analytics-next/dist/umd/index.js" });
  await page.evaluate(
    async (settings) => {
      const [analytics] = await window.AnalyticsNext.AnalyticsBrowser.load(settings);
      await analytics.identify("zoë", { plan: "pro" });
      await analytics.track("Paid", { total: 9.5 });
      await analytics.page("Home", { path: "/home" });
      await analytics.screen("Cart");
      await analytics.group("acme", { plan: "team" });
      await analytics.alias("zoë", "earlier");
    },
    { writeKey, cdnURL },
  );
}
