import Analytics from "@rudderstack/rudder-sdk-node";

const [dataPlaneUrl, writeKey] = process.argv.slice(2);
const analytics = new Analytics(writeKey, { dataPlaneUrl });

const userId = "zoë";
analytics.identify({ userId, anonymousId: "visitor", traits: { plan: "pro" } });
analytics.track({ userId, event: "Paid", properties: { total: 9.5 } });
analytics.page({ userId, name: "Home", properties: { path: "/home" } });
analytics.screen({ userId, name: "Cart" });
analytics.group({ userId, groupId: "acme", traits: { plan: "team" } });
analytics.alias({ userId, previousId: "earlier" });
await analytics.flush();
