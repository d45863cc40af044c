// Has Chromium prerender two pages, and then shows one of them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { waitUntil } from "../../../test/e2e/testdata/lib/wait.js";
import { startServer } from "./server.js";

export const withoutDevTools = true;

const firstPage = `<script type="speculationrules">{"prerender": [{"urls": ["/shown", "/unseen"]}]}</script>
<script>
  setTimeout(async function navigateWhenTold() {
    const path = await (await fetch("/next-path")).text();
    if (path) location.assign(path);
    else setTimeout(navigateWhenTold, 100);
  });
</script>`;
const prerenderedPage = `<script>
  footfall.track("Loaded");
  footfall.flush();
  if (document.prerendering) fetch("/prerendered");
</script>`;

export default async function runScenario(openUrl) {
  const server = await startServer({ "/": firstPage, "/shown": prerenderedPage, "/unseen": prerenderedPage });
  const countRequests = (expectedPath) => server.paths.filter((path) => path === expectedPath).length;
  const listEvents = () => server.events.map(({ type, event, context }) => `${event ?? type} ${context.page.path}`);
  openUrl(`http://127.0.0.1:${server.port}/`);
  await waitUntil("two prerendered pages", () => countRequests("/prerendered") === 2 && server.events.length > 0);
  // This exceeds the second for which the SDK delays a batch.
  await sleep(1500);
  assert.deepEqual(listEvents(), ["page /"]);

  const shownAt = Date.now();
  server.nextPath = "/shown";
  await waitUntil("the events of the shown page", () => server.events.length >= 3);
  assert.deepEqual(listEvents(), ["page /", "page /shown", "Loaded /shown"]);
  assert.equal(countRequests("/shown"), 1, "requests for the shown page");
  for (const { timestamp } of server.events.slice(1)) assert.ok(Date.parse(timestamp) >= shownAt, timestamp);
}
