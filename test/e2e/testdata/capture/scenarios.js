// Runs one scenario for each source (a TrackingConfig) of TestSDK_CaptureInBrowser, and checks what happens in the
// page. The Go test checks what is stored. The word SECRET marks data that the SDK must never send.
import assert from "node:assert/strict";
import { waitUntil } from "../lib/wait.js";

export default async function runScenarios(context, siteUrl) {
  const errors = [];
  context.on("weberror", (webError) => errors.push(webError.error()));
  context.on("console", (message) => {
    if (/Content.Security|Trusted/.test(message.text())) errors.push(message.text());
  });

  /** Opens a page that uses writeKey, and waits until the SDK has its configuration. */
  const openPage = async (writeKey, path = "/", initScript) => {
    const page = await context.newPage();
    if (initScript) await page.addInitScript(initScript);
    const url = `${siteUrl}${path}?key=${writeKey}&q=SECRET&utm_source=mail`;
    await page.goto(url, { referer: `${siteUrl}/from?q=SECRET` });
    await flushEvents(page);
    return page;
  };
  const controlProxy = async (command) => (await fetch(`${siteUrl}/test/${command}`)).text();
  const countReceived = async (writeKey) => Number(await controlProxy(`received?key=${writeKey}`));

  const scenarios = [
    checkRouteChanges,
    checkPageExits,
    checkClicks,
    checkConsent,
    checkSampling,
    checkUnusableStorage,
    checkIngestOutage,
    checkSessionAcrossTabs,
    checkBeaconOnClose,
  ];
  for (const runScenario of scenarios) {
    await runScenario({ context, openPage, controlProxy, countReceived });
    for (const page of context.pages()) await page.close();
    assert.deepEqual(errors, [], runScenario.name);
  }
}

const flushEvents = (page) => page.evaluate(() => footfall.flush());

async function trackAndFlush(page, eventName) {
  await page.evaluate((name) => footfall.track(name), eventName);
  await flushEvents(page);
}

const listStorageKeys = (page, writeKey) =>
  page.evaluate((key) => Object.keys(localStorage).filter((name) => name.includes(`:${key}:`)), writeKey);

/** Waits until two tabs see the same localStorage. A write takes a moment to reach another tab's process. */
async function waitForStorageSync(firstPage, secondPage) {
  const readStorage = (page) => page.evaluate(() => JSON.stringify(Object.entries(localStorage).sort()));
  await waitUntil("equal storage", async () => (await readStorage(firstPage)) === (await readStorage(secondPage)));
}

async function checkRouteChanges({ openPage }) {
  const page = await openPage("routes", "/a");
  await page.evaluate(() => {
    history.pushState({}, "", "/a");
    history.replaceState({}, "", "/b");
    history.replaceState({}, "", "/b");
  });
  await flushEvents(page);
}

async function checkPageExits({ openPage, countReceived }) {
  const page = await openPage("leaves", "/a");
  await page.evaluate(() => {
    location.hash = "#/b?q=SECRET";
    return new Promise((resolve) => addEventListener("hashchange", () => resolve()));
  });
  await page.goto("about:blank");
  await waitUntil("two Page Left events", async () => (await countReceived("leaves")) === 2);
}

async function checkClicks({ openPage }) {
  const page = await openPage("clicks", "/shop");
  await page.evaluate(() =>
    document.addEventListener("click", (event) => event.target.closest("a") && event.preventDefault()),
  );
  for (const id of ["input", "textarea", "paragraph"]) await page.fill(`#${id}`, "typed SECRET");
  await page.selectOption("#select", "SECRET");
  await page.click("#icon");
  const ids = "link masked card form input textarea option paragraph label submit shadowed shadow-masked";
  for (const id of ids.split(" ")) await page.locator(`#${id}`).evaluate((element) => element.click());
  await flushEvents(page);
}

async function checkConsent({ context, openPage, countReceived }) {
  const page = await openPage("consent");
  await page.click("#icon");
  await trackAndFlush(page, "Before");
  assert.deepEqual(await listStorageKeys(page, "consent"), []);
  assert.deepEqual(await context.cookies(), []);
  assert.equal(await countReceived("consent"), 0);
  await page.evaluate(() => footfall.consent(true));
  await trackAndFlush(page, "Granted");
  const next = await openPage("consent");
  await trackAndFlush(next, "Remembered");
  await next.evaluate(() => footfall.consent(false));
  await waitForStorageSync(page, next);
  await trackAndFlush(page, "Withdrawn In Another Tab");
  assert.deepEqual(await listStorageKeys(page, "consent"), []);
}

async function checkSampling({ openPage }) {
  const page = await openPage("sampling");
  await page.evaluate(async () => {
    // The first hexadecimal digit of the visitor id decides whether a visitor is in the 25% sample.
    for (const digit of "13579bdf") {
      localStorage["footfall:sampling:visitor"] = JSON.stringify(digit.repeat(24));
      footfall.track("One");
      footfall.track("Two");
    }
    await footfall.flush();
  });
}

async function checkUnusableStorage({ openPage }) {
  const blockedPage = await openPage("blocked", "/", () =>
    Object.defineProperty(window, "localStorage", {
      get() {
        throw new DOMException("Access is denied", "SecurityError");
      },
    }),
  );
  await trackAndFlush(blockedPage, "Paid");

  const fullPage = await openPage("full", "/", () => {
    localStorage.filler = "";
    for (let size = 2 ** 23; size >= 1; size /= 2) {
      try {
        localStorage.filler += "x".repeat(size);
      } catch {}
    }
  });
  await trackAndFlush(fullPage, "Paid");
  assert.deepEqual(await listStorageKeys(fullPage, "full"), []);
  await fullPage.evaluate(() => delete localStorage.filler);
}

async function checkIngestOutage({ openPage, controlProxy, countReceived }) {
  const page = await openPage("outage");
  await controlProxy("down");
  await trackAndFlush(page, "While Down");
  // The script comes from the browser's cache, and the configuration from the SDK's.
  const next = await openPage("outage");
  await page.close();
  await trackAndFlush(next, "Loaded While Down");
  // The patched pushState behaves as the native one does.
  const result = await next.evaluate(() => [history.pushState({ n: 1 }, "", "/b"), history.state, location.pathname]);
  assert.deepEqual(result, [undefined, { n: 1 }, "/b"]);
  await assert.rejects(
    next.evaluate(() => history.pushState(() => {}, "")),
    /DataCloneError/,
  );
  await controlProxy("up");
  await waitUntil("the five queued events", async () => (await countReceived("outage")) === 5);
}

async function checkSessionAcrossTabs({ context, openPage }) {
  await context.clock.install();
  const firstTab = await openPage("tabs");
  const secondTab = await openPage("tabs");
  await trackAndFlush(secondTab, "Before");
  await waitForStorageSync(firstTab, secondTab);
  for (let i = 0; i < 4; i++) {
    await context.clock.fastForward("10:00");
    await firstTab.keyboard.press("ArrowDown");
    await waitForStorageSync(firstTab, secondTab);
  }
  await trackAndFlush(secondTab, "After 40 Active Minutes");
  await context.clock.fastForward("31:00");
  await trackAndFlush(secondTab, "After 31 Idle Minutes");
}

async function checkBeaconOnClose({ context, openPage, countReceived }) {
  const page = await openPage("beacons");
  // With the clock paused, no flush timer fires, so only closing the page sends events.
  await context.clock.pauseAt((await page.evaluate(() => Date.now())) + 600_000);
  await page.evaluate(() => {
    for (let n = 0; n < 30; n++) footfall.track("Counted", { n, text: "x".repeat(3000) });
  });
  await page.close({ runBeforeUnload: true });
  await waitUntil("the beacon", async () => (await countReceived("beacons")) > 0);
  // A beacon holds at most 64 KiB, so the next page must send the rest.
  const beaconCount = await countReceived("beacons");
  assert.ok(beaconCount < 30, `expected fewer than 30 events in the beacon, got ${beaconCount}`);
  await openPage("beacons");
}
