// Runs the scenarios of TestDeviceRules_MatchInBrowser, each in its own browser context. The Go test checks the matches
// that the SDK reported.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startSite } from "../lib/site.js";
import { waitUntil } from "../lib/wait.js";

export const backForwardCache = true;

let site;

/** Returns the matches that the page's handlers have received. */
const getHandlerCalls = (page) => page.evaluate(() => window.calls);
const waitForHandlerCall = (page) => waitUntil("a handler call", async () => (await getHandlerCalls(page)).length > 0);
const flushEvents = (page) => page.evaluate(() => footfall.flush());
const leaveItemPage = (page) => page.evaluate(() => history.pushState(null, "", "/"));

/** Loads url in page, registers handlers that record their calls, and waits until the SDK's rules module has run. */
async function loadPage(page, url) {
  await page.goto(url);
  await page.evaluate(() => {
    window.calls = [];
    for (const handler of ["show-coupon", "remind"]) footfall.on(handler, (match) => window.calls.push(match));
  });
  const findModuleUrl = () =>
    performance.getEntriesByType("resource").find(({ name }) => name.endsWith("-rules.js"))?.name;
  await waitUntil("the rules module", () => page.evaluate(findModuleUrl));
  await page.evaluate((moduleUrl) => import(moduleUrl).then(() => {}), await page.evaluate(findModuleUrl));
  return page;
}

// Each scenario gets openPage(path, existingPage), which uses a new tab unless existingPage is given.
const scenarios = {
  async offline(openPage, context) {
    const page = await openPage("/item/1");
    await context.setOffline(true);
    await assert.rejects(page.evaluate(() => fetch("/api/anything")));
    await leaveItemPage(page);
    await waitForHandlerCall(page);
    assert.equal((await getHandlerCalls(page))[0].rule, "left-item-page");
    await context.setOffline(false);
    await flushEvents(page);
  },

  // The match completes while the document unloads, so the handler is called in the next document, and only there.
  async closing(openPage) {
    const page = await openPage("/item/1");
    await openPage("/basket", page);
    await waitForHandlerCall(page);
    await openPage("/", page);
    await sleep(700);
    assert.deepEqual(await getHandlerCalls(page), []);
    await flushEvents(page);
  },

  // Headless tabs are all visible, so both have a timer for the same deadline. Only one may call the handler.
  async tabs(openPage) {
    const pages = [await openPage("/"), await openPage("/")];
    const getPayloads = async () => {
      const calls = await Promise.all(pages.map(getHandlerCalls));
      return calls.flat().map(({ payload }) => payload);
    };
    await pages[0].evaluate(() => {
      footfall.track("Product Added", { sku: "lamp" });
      footfall.track("Order Completed", { sku: "lamp" });
      footfall.track("Product Added", { sku: "kettle" });
    });
    await sleep(200);
    await pages[1].evaluate(() => history.pushState(null, "", "/basket"));
    await waitUntil("the absence", async () => (await getPayloads()).length);
    await sleep(700);
    assert.deepEqual(await getPayloads(), [{ sku: "kettle" }]);

    // The second absence spans a reload, and is suppressed by the cap.
    await pages[1].evaluate(() => footfall.track("Product Added", { sku: "mug" }));
    await pages.shift().close();
    await openPage("/", pages[0]);
    await waitUntil("the capped match", () => site.batches.some((body) => body.includes('"capped"')));
    assert.deepEqual(await getPayloads(), []);
  },

  // localStorage is blocked, and two handlers fail. The last handler must still be called.
  async failures(openPage, context) {
    await context.addInitScript(() =>
      Object.defineProperty(window, "localStorage", {
        get() {
          throw new DOMException("blocked", "SecurityError");
        },
      }),
    );
    const page = await openPage("/item/1");
    await page.evaluate(() => {
      footfall.on("show-coupon", () => JSON.parse("{"));
      footfall.on("show-coupon", () => Promise.reject(new Error("no coupon")));
      footfall.on("show-coupon", () => window.calls.push("last"));
    });
    await leaveItemPage(page);
    await waitForHandlerCall(page);
    assert.equal((await getHandlerCalls(page)).at(-1), "last");
    await flushEvents(page);
  },
};

export default async function runScenarios(defaultContext, ingestUrl) {
  site = await startSite(ingestUrl);
  for (const [name, runScenario] of Object.entries(scenarios)) {
    const context = await defaultContext.browser().newContext();
    const errors = [];
    context.on("weberror", (webError) => errors.push(webError.error()));
    const openPage = async (path, existingPage) =>
      loadPage(existingPage ?? (await context.newPage()), `${site.url}${path}?case=${name}`);
    await runScenario(openPage, context);
    assert.deepEqual(errors, [], name);
    await context.close();
  }
}
