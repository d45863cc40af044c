// Runs the scenarios of TestIndexes_CountInBrowser, each in its own browser context. An index is a counter that the SDK
// computes in the page and sends in a Page Report event. The Go test checks the reports stored for each scenario. The
// word SECRET marks data that the SDK must never send.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startSite } from "../lib/site.js";
import { waitUntil } from "../lib/wait.js";

export const backForwardCache = true;

let site;

const getSentBatches = (name) => site.batches.filter((body) => body.includes(`"case":"${name}"`));
const getSentEvents = (name) => getSentBatches(name).flatMap((body) => JSON.parse(body).batch);

/** The browser context of one scenario. */
class Visit {
  errors = [];

  constructor(context, name) {
    this.context = context;
    this.name = name;
  }

  /** Opens a page, and waits until the SDK's indexes module has patched window.open, which it does last. */
  async openPage(path = "/promo/lottery", query = "") {
    const page = await this.context.newPage();
    page.on("pageerror", (error) => this.errors.push(error.message));
    await page.addInitScript(() => Object.assign(window, { nativeOpen: open }));
    await page.goto(`${site.url}${path}?case=${this.name}${query}`);
    await waitUntil("the indexes module", () => page.evaluate(() => open !== window.nativeOpen));
    return page;
  }

  /** Waits until the scenario has sent count Page Reports, and checks that it has sent no more. */
  async waitForReports(count) {
    const countReports = () => {
      const sent = getSentEvents(this.name).filter(({ event }) => event === "Page Report");
      return new Set(sent.map(({ messageId }) => messageId)).size;
    };
    await waitUntil(`report ${count} of ${this.name}`, () => countReports() >= count);
    assert.equal(countReports(), count, this.name);
  }

  /** Advances the fake clock, and then flushes the events that its timers queued. */
  async advanceClock(page, seconds) {
    await this.context.clock.runFor(seconds * 1000);
    await page.evaluate(() => footfall.flush());
  }

  async pauseClock() {
    await this.context.clock.install({ time: Date.now() - 60_000 });
    await this.context.clock.pauseAt(Date.now() + 60_000);
  }

  /** Navigates away, which sends the Page Report, and waits for count reports in total. */
  async leavePage(page, count = 1) {
    await page.goto(`${site.url}/bye`);
    await this.waitForReports(count);
  }
}

// A headless page is always visible, so this fakes visibilityState and its event.
const setVisibility = (page, value) =>
  page.evaluate((state) => {
    Object.defineProperty(document, "visibilityState", { value: state, configurable: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  }, value);

/** Navigates to an item and back, the given number of times. */
const browseItems = (page, times) =>
  page.evaluate(async (count) => {
    for (let i = 0; i < count; i++) {
      history.pushState(null, "", `/item/${i}`);
      await new Promise((resolve) => {
        addEventListener("popstate", resolve, { once: true });
        history.back();
      });
    }
  }, times);

/**
 * Waits until the SDK's counters contain jsonFragment. The SDK reads a response body shortly after the page does, and a
 * hidden page writes its counters to localStorage, where the test can see them.
 */
async function waitForCounter(page, jsonFragment) {
  await setVisibility(page, "hidden");
  const isStored = (fragment) => Object.values(localStorage).join().includes(fragment);
  await waitUntil(jsonFragment, () => page.evaluate(isStored, jsonFragment));
  await setVisibility(page, "visible");
}

const drawLottery = (page, query) =>
  page.evaluate((search) => fetch(`/api/lottery/draw?${search}`).then((response) => response.json()), query);

async function clickHundredTimes(visit, writeKey) {
  const page = await visit.openPage("/promo/lottery", `&key=${writeKey}`);
  await page.evaluate(() => {
    for (let i = 0; i < 100; i++) document.querySelector("button").click();
    return footfall.flush();
  });
  await visit.leavePage(page);
}

const scenarios = {
  async won(visit) {
    const page = await visit.openPage();
    await browseItems(page, 10);
    assert.equal((await drawLottery(page, "status=5")).token, "SECRET");
    await waitForCounter(page, '"gold_copper":1');
    await visit.leavePage(page);
  },

  async lost(visit) {
    const page = await visit.openPage();
    await drawLottery(page, "status=4");
    await waitForCounter(page, '"prizes":0.1');
    await visit.leavePage(page);
  },

  // The request is sent before the SDK has its configuration or its indexes module.
  async eager(visit) {
    const page = await visit.openPage("/promo/lottery", "&eager");
    assert.equal((await page.evaluate(() => window.eagerDraw)).status, 5);
    await waitForCounter(page, '"gold_copper":1');
    await visit.leavePage(page);
  },

  // Uses every browser API that the SDK patches, and every way to opt a call out.
  async hooks(visit) {
    const page = await visit.openPage();
    await page.evaluate(async () => {
      const url = "/api/lottery/draw";
      const post = {
        method: "POST",
        body: '{"stake":9007199254740993}',
        headers: { "Content-Type": "application/json" },
      };
      await fetch(new Request(url, post));
      const request = new XMLHttpRequest();
      for (const responseType of ["text", "json"]) {
        request.open("GET", url);
        await new Promise((onload) => Object.assign(request, { responseType, onload }).send());
      }
      await footfall.wrap(
        async () => ({ prize: 0.4 }),
        (path) => ({ path }),
      )(url);
      footfall.wrap(
        () => {},
        (to) => ({ to }),
      )("shop://app/item/3");
      open("/item/4");
      sessionStorage.setItem("basket", '{"items":2,"note":"SECRET"}');
      footfall.track("Shared", { case: "other", to: "friend" });

      await fetch(url, { footfall: false });
      await footfall.ignore(() => fetch(url));
      footfall.ignore(() => {
        localStorage.setItem("basket", '{"items":2}');
        open("/item/5");
      });
    });
    await page.click("#new-tab");
    await waitForCounter(page, '"ipv":3');
    await waitForCounter(page, '"prizes":0.7');
    await waitForCounter(page, '"stakes":"9007199254740993"');
    await page.click("#same-tab");
    await visit.waitForReports(1);
  },

  async collected(visit) {
    const page = await visit.openPage("/basket");
    await page.evaluate(async () => {
      await fetch("/api/stock?token=SECRET", { method: "POST", body: "SECRET" });
      localStorage.setItem("note", "SECRET");
      await footfall.flush();
    });
    await waitUntil("both events", () => getSentEvents("collected").length >= 2);
  },

  // Failing, endless and huge requests must behave the same with the SDK as without it.
  async failures(visit) {
    const exerciseFetch = async () => {
      const url = "/api/lottery/draw";
      const results = [];
      results.push(await fetch(`${url}?broken`).catch(String));
      results.push(await fetch("http://[").catch(String));
      results.push(await fetch(url, { signal: AbortSignal.abort("stop") }).catch(String));
      window.fetchWithoutCatch(`${url}?broken`);
      const rejection = await new Promise((resolve) =>
        addEventListener("unhandledrejection", (event) => {
          event.preventDefault();
          resolve(`${event.reason}`);
        }),
      );
      results.push(rejection);
      for (const type of ["text/event-stream", "application/x-ndjson", "application/json"]) {
        const reader = (await fetch(`${url}?endless=${type}`)).body.getReader();
        results.push(new TextDecoder().decode((await reader.read()).value), await reader.cancel());
      }
      results.push((await (await fetch(`${url}?huge`)).json()).pad.length, fetch.name, fetch.length);
      return results;
    };
    const page = await visit.openPage();
    const pageWithoutSdk = await visit.context.newPage();
    await pageWithoutSdk.goto(site.url);
    assert.deepEqual(await page.evaluate(exerciseFetch), await pageWithoutSdk.evaluate(exerciseFetch));
    await waitUntil("the streams to close", () => site.openStreamCount === 0);
    await waitForCounter(page, '"draws":7');
    await visit.leavePage(page);
  },

  // A page that returns from the back/forward cache sends a second report.
  async cached(visit) {
    const page = await visit.openPage();
    await browseItems(page, 2);
    // Playwright cannot follow a page into the cache, so the page acts by itself once it is back.
    await page.evaluate(() => {
      addEventListener("pageshow", () => {
        if (!window.isRestored) return;
        history.pushState(null, "", "/item/1");
        setTimeout(() => location.assign("/bye"));
      });
      location.assign("/item/9");
    });
    await visit.waitForReports(1);
    await page.waitForURL("**/item/9");
    await page.evaluate(() => history.back());
    await visit.waitForReports(2);
  },

  // A page that is hidden for 15 s sends its report, so one hidden for 14 s does not.
  async hidden14(visit) {
    await visit.pauseClock();
    const page = await visit.openPage();
    await browseItems(page, 2);
    await setVisibility(page, "hidden");
    await visit.advanceClock(page, 14);
    await setVisibility(page, "visible");
    await visit.advanceClock(page, 30);
    await visit.waitForReports(0);
    await browseItems(page, 1);
    await visit.leavePage(page);
  },

  async hidden16(visit) {
    await visit.pauseClock();
    const page = await visit.openPage();
    await browseItems(page, 2);
    await drawLottery(page, "status=5");
    await waitForCounter(page, '"gold_copper":1');
    await setVisibility(page, "hidden");
    await visit.advanceClock(page, 16);
    await visit.waitForReports(1);
    await setVisibility(page, "visible");
    await browseItems(page, 1);
    await drawLottery(page, "status=5");
    await waitForCounter(page, '"prizes":0.1');
    await visit.leavePage(page, 2);
  },

  // The report of a crashed tab is sent once, by a later page.
  async killed(visit) {
    await visit.pauseClock();
    const page = await visit.openPage();
    await browseItems(page, 2);
    await setVisibility(page, "hidden");
    const readStorage = async () => {
      const { origins } = await visit.context.storageState();
      return origins.flatMap(({ localStorage }) => localStorage.map(({ name, value }) => `${name}=${value}`)).sort();
    };
    await waitUntil("the stored report", async () => (await readStorage()).join().includes("Page Report"));
    const before = await readStorage();
    (await visit.context.newCDPSession(page)).send("Page.crash").catch(() => {});
    await page.waitForEvent("crash");
    await page.close();
    await visit.waitForReports(0);
    assert.deepEqual(await readStorage(), before);

    const tabs = [await visit.openPage("/help"), await visit.openPage("/help")];
    await visit.advanceClock(tabs[0], 16);
    await visit.advanceClock(tabs[1], 16);
    await visit.waitForReports(1);
  },

  // The same clicks, as one report and as one event each.
  light: (visit) => clickHundredTimes(visit, "shop-web"),
  full: (visit) => clickHundredTimes(visit, "full"),
};

export default async function runScenarios(defaultContext, ingestUrl) {
  const scenarioTimeoutMs = 90_000;
  site = await startSite(ingestUrl);
  for (const [name, runScenario] of Object.entries(scenarios)) {
    const visit = new Visit(await defaultContext.browser().newContext(), name);
    visit.context.setDefaultTimeout(60_000);
    const timeout = sleep(scenarioTimeoutMs, undefined, { ref: false }).then(() => assert.fail(`${name} timed out`));
    await Promise.race([runScenario(visit), timeout]);
    assert.deepEqual(visit.errors, [], name);
    await visit.context.close();
  }
  assert.doesNotMatch(site.batches.join(), /SECRET/, "the SDK sent a request body or a stored value");

  const [reportBytes, eventBytes] = ["light", "full"].map((name) => Buffer.byteLength(getSentBatches(name).join("")));
  const summary = `100 clicks: ${reportBytes} bytes as a report, ${eventBytes} as events`;
  console.log(summary);
  assert.ok(reportBytes > 0 && reportBytes * 20 <= eventBytes, summary);
}
