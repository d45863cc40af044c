import { Analytics } from "@segment/analytics-node";

const [host, writeKey] = process.argv.slice(2);
const analytics = new Analytics({ writeKey, host });
analytics.on("error", (error) => {
  console.error(error);
  process.exitCode = 1;
});

const userId = "zoë";
analytics.identify({ userId, anonymousId: "visitor", traits: { plan: "pro" } });
analytics.track({ userId, event: "Paid", properties: { total: 9.5 } });
analytics.page({ userId, name: "Home", properties: { path: "/home" } });
analytics.screen({ userId, name: "Cart" });
analytics.group({ userId, groupId: "acme", traits: { plan: "team" } });
analytics.alias({ userId, previousId: "earlier" });
await analytics.closeAndFlush({ timeout: 90_000 });
